// malloc, free, new and delete in kernels.
//
// The heap is a row of 16-byte cells and a bitmap of those in use, so freed neighbours merge by themselves.
// A thread claims a run of cells by setting its bits, and takes them back if another got there first. No
// thread waits for another, since the threads of a block may be run one after another.
#pragma once

#include <hip/detail/imports.h>

namespace __rosehip {

class Heap {
public:
  __ROSEHIP_D Heap()
      : header(static_cast<Header*>(__rosehip_heap())),
        // Each word of the bitmap costs its own 4 bytes and its 32 cells. The bitmap is padded to whole
        // cells.
        words(u32(lesser<u64>((greater<u64>(header->size, 2 * sizeof(Cell)) - 2 * sizeof(Cell)) /
                                  (4 + 32 * sizeof(Cell)),
                              max_words))) {}

  __ROSEHIP_LONG void* allocate(usize size, usize alignment = sizeof(Cell)) const {
    const u32 total = 32 * words;
    alignment = greater(alignment, sizeof(Cell));
    if (size == 0 || size / sizeof(Cell) + alignment / sizeof(Cell) >= total) return nullptr;
    const u32 count = u32((size + alignment + sizeof(Cell) - 1) / sizeof(Cell));

    // Taking turns at the cursor sends threads that arrive together to different cells.
    const u32 start = __hip_atomic_fetch_add(&header->cursor, count, __ATOMIC_RELAXED, scope) % total;
    u32 first = claim_between(start, total, count);
    if (first == none) first = claim_between(0, lesser(start + count, total), count);
    if (first == none) return nullptr;
    if (first != start) __hip_atomic_store(&header->cursor, first + count, __ATOMIC_RELAXED, scope);
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);

    Cell* block = cells() + first + 1;
    block += (0 - reinterpret_cast<usize>(block)) % alignment / sizeof(Cell);
    block[-1].first = first, block[-1].count = count;
    return block;
  }

  __ROSEHIP_LONG void release(void* pointer) const {
    if (!pointer) return;
    const Cell run = static_cast<Cell*>(pointer)[-1];
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);
    clear(run.first, run.first + run.count);
    // Stepping back over the newest block keeps short-lived ones from scattering the long-lived.
    u32 end = run.first + run.count;
    __hip_atomic_compare_exchange_strong(&header->cursor, &end, run.first, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         scope);
  }

private:
  struct alignas(16) Header {
    u64 size;
    u32 cursor;
  };
  // The cell before each block says which run it lies in.
  struct alignas(16) Cell {
    u32 first, count;
  };

  static constexpr u32 none = ~0u, max_words = 1 << 26;
  static constexpr int scope = __HIP_MEMORY_SCOPE_AGENT;

  Header* header;
  u32 words;

  __ROSEHIP_D u32* word_of(u32 cell) const { return reinterpret_cast<u32*>(header + 1) + cell / 32; }
  __ROSEHIP_D Cell* cells() const { return reinterpret_cast<Cell*>(header + 1) + (words + 3) / 4; }
  static __ROSEHIP_D u32 next_word(u32 cell) { return (cell | 31) + 1; }

  // The bits of the cells from `cell` up to `end` that lie in the word of `cell`.
  static __ROSEHIP_D u32 span(u32 cell, u32 end) {
    return ~0u >> (32 - lesser(end - cell, 32u)) << cell % 32;
  }

  __ROSEHIP_D void clear(u32 cell, u32 end) const {
    for (; cell < end; cell = next_word(cell))
      __hip_atomic_fetch_and(word_of(cell), ~span(cell, end), __ATOMIC_RELAXED, scope);
  }

  // Claims the cells from `first` up to `end`, or none of them.
  __ROSEHIP_D bool claim(u32 first, u32 end) const {
    for (u32 cell = first; cell < end; cell = next_word(cell)) {
      const u32 wanted = span(cell, end),
                before = __hip_atomic_fetch_or(word_of(cell), wanted, __ATOMIC_RELAXED, scope);
      if (before & wanted) {
        __hip_atomic_fetch_and(word_of(cell), before | ~wanted, __ATOMIC_RELAXED, scope);
        clear(first, cell);
        return false;
      }
    }
    return true;
  }

  // Claims the first free run of `count` cells between `first` and `end`.
  __ROSEHIP_LONG u32 claim_between(u32 first, u32 end, u32 count) const {
    // The cells from `first` up to `cell` were seen to be free.
    for (u32 cell = first; count <= end - first;) {
      const u32 used = __hip_atomic_load(word_of(cell), __ATOMIC_RELAXED, scope) & span(cell, first + count);
      if (used) {
        first = cell = (cell & ~31u) + 32 - u32(__builtin_clz(used));
      } else if ((cell = next_word(cell)) >= first + count) {
        if (claim(first, first + count)) return first;
        cell = ++first;
      }
    }
    return none;
  }
};

} // namespace __rosehip

static __ROSEHIP_D void* malloc(__rosehip::usize size) { return __rosehip::Heap().allocate(size); }
static __ROSEHIP_D void free(void* pointer) { __rosehip::Heap().release(pointer); }

// An empty object still gets an address of its own. Kernels have no exceptions: a full heap gives null.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-new-delete"
#define __ROSEHIP_DEFINE(create, destroy)                                                                    \
  __ROSEHIP_D void* operator create(__rosehip::usize size) { return malloc(size + !size); }                  \
  __ROSEHIP_D void operator destroy(void* pointer) noexcept { free(pointer); }                               \
  __ROSEHIP_D void operator destroy(void* pointer, __rosehip::usize) noexcept { free(pointer); }             \
  __ROSEHIP_D void* operator create(__rosehip::usize, void* place) noexcept { return place; }                \
  __ROSEHIP_D void operator destroy(void*, void*) noexcept {}
__ROSEHIP_DEFINE(new, delete)
__ROSEHIP_DEFINE(new[], delete[])
#undef __ROSEHIP_DEFINE

#ifndef __ROSEHIP_RTC__
#ifdef __cpp_aligned_new
#define __ROSEHIP_DEFINE(create, destroy)                                                                    \
  __ROSEHIP_D void* operator create(size_t size, std::align_val_t alignment) {                               \
    return __rosehip::Heap().allocate(size + !size, size_t(alignment));                                      \
  }                                                                                                          \
  __ROSEHIP_D void operator destroy(void* pointer, std::align_val_t) noexcept { free(pointer); }             \
  __ROSEHIP_D void operator destroy(void* pointer, size_t, std::align_val_t) noexcept { free(pointer); }
__ROSEHIP_DEFINE(new, delete)
__ROSEHIP_DEFINE(new[], delete[])
#undef __ROSEHIP_DEFINE
#endif

namespace std {
using ::free;
using ::malloc;
} // namespace std
#endif
#pragma clang diagnostic pop
