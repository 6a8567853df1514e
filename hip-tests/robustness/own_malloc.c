// The drivers use the host's `malloc`, and see the C library's variables that the executable holds copies of.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/plugin.hip -o libplugin.so
// COMPILER: cc
// FLAGS: -rdynamic -fno-builtin -fno-pie -no-pie
// RUN:
// RUN: [cpu,intel] XDG_CACHE_HOME=${TMPDIR}

#include "plugin_host.h"
#include <errno.h>
#include <stdint.h>
#include <string.h>

extern char** environ;
void* __libc_malloc(size_t);
void __libc_free(void*);

// It comes before each block. The C library's `free` would take the tag for a size, and abort.
typedef struct {
  void* base;
  size_t size;
  uint64_t tag;
} Header;

static const uint64_t kTag = 0x7fedcba987654329;

static Header* header_of(void* block) {
  Header* header = (Header*)block - 1;
  if (header->tag != kTag) abort();
  return header;
}

void* aligned_alloc(size_t align, size_t size) {
  char* base = size < SIZE_MAX / 2 ? __libc_malloc(size + align + sizeof(Header)) : NULL;
  if (!base) return NULL;
  Header* block = (Header*)(((uintptr_t)base + sizeof(Header) + align - 1) / align * align);
  block[-1] = (Header){base, size, kTag};
  return block;
}

void free(void* block) {
  if (block) __libc_free(header_of(block)->base);
}

void* malloc(size_t size) { return aligned_alloc(16, size); }
void* memalign(size_t align, size_t size) { return aligned_alloc(align, size); }
size_t malloc_usable_size(void* block) { return block ? header_of(block)->size : 0; }

int posix_memalign(void** block, size_t align, size_t size) {
  return (*block = aligned_alloc(align, size)) ? 0 : ENOMEM;
}

void* calloc(size_t count, size_t size) {
  void* block = malloc(count * size);
  return block ? memset(block, 0, count * size) : NULL;
}

void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  if (block && old) {
    memcpy(block, old, size < malloc_usable_size(old) ? size : malloc_usable_size(old));
    free(old);
  }
  return block;
}

int main(void) {
  CHECK(environ[0] && stderr);
  run_plugin("libplugin.so", RTLD_LOCAL, 3);
}
