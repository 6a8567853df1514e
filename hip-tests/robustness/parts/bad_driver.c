/* An OpenCL driver that goes wrong in the way that its file's name says, and counts its loads in
 * BAD_DRIVER_LOG. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kPlatformVersion = 0x0901, kPlatformNotFound = -1001 };

static int is(const char* fault) {
  Dl_info self;
  return dladdr((void*)is, &self) && strstr(strrchr(self.dli_fname, '/'), fault);
}

__attribute__((constructor)) static void load(void) {
  FILE* log = getenv("BAD_DRIVER_LOG") ? fopen(getenv("BAD_DRIVER_LOG"), "a") : NULL;
  if (log) fputc('x', log), fclose(log);
  if (is("constructor")) raise(SIGBUS);
}

/* It is exported, so a host that exports the same name would capture it. */
const char* platform_text(unsigned key) {
  return key == kPlatformVersion ? "OpenCL 1.1 bad" : "Old platform";
}

static int platform_info(void* platform, unsigned key, size_t size, char* out, size_t* needed) {
  if (out) snprintf(out, size, "%s", platform_text(key));
  if (needed) *needed = strlen(platform_text(key)) + 1;
  return 0;
}

static int list_platforms(unsigned room, void** platforms, unsigned* count) {
  static void* table[] = {NULL, platform_info};
  static void* platform = table;
  if (is("crash")) raise(SIGSEGV);
  if (is("abort")) puts("about to abort"), fflush(stdout), abort();
  if (is("exit")) exit(0);
  while (is("hang") || getenv("BAD_DRIVER_BUSY")) pause();
  if (is("denied")) return kPlatformNotFound;
  if (room) *platforms = &platform;
  if (count) *count = 1;
  return 0;
}

void* clGetExtensionFunctionAddress(const char* name) { return is("stranger") ? NULL : list_platforms; }
