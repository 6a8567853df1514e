/* Asynchronous copies from global to shared memory. */
#pragma once

#include <hip/detail/hide_macros.h>

#include "cuda_awbarrier_primitives.h"

#ifdef __ROSEHIP_KERNELS__

// `size` is 4, 8 or 16, and the last `zeros` of those bytes are cleared and not copied.
__ROSEHIP_D void __pipeline_memcpy_async(void* to, const void* from, size_t size, size_t zeros = 0) {
  const unsigned address = unsigned(__cvta_generic_to_shared(to)), present = unsigned(size - zeros);
#define __ROSEHIP_COPY(cache, bytes)                                                                         \
  if (size == bytes)                                                                                         \
  __asm__ volatile("cp.async." #cache ".shared.global [%0], [%1], " #bytes ", %2;" ::"r"(address),           \
                   "l"(from), "r"(present)                                                                   \
                   : "memory")
  __ROSEHIP_COPY(ca, 4);
  __ROSEHIP_COPY(ca, 8);
  __ROSEHIP_COPY(cg, 16);
#undef __ROSEHIP_COPY
}

__ROSEHIP_D void __pipeline_commit() { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until no more than `pending` batches are left, or fewer.
__ROSEHIP_D void __pipeline_wait_prior(size_t pending) {
#define __ROSEHIP_WAIT(count)                                                                                \
  if (__rosehip::lesser<size_t>(pending, 4) == count)                                                        \
  __asm__ volatile("cp.async.wait_group " #count ";" ::: "memory")
  __ROSEHIP_WAIT(0);
  __ROSEHIP_WAIT(1);
  __ROSEHIP_WAIT(2);
  __ROSEHIP_WAIT(3);
  __ROSEHIP_WAIT(4);
#undef __ROSEHIP_WAIT
}

__ROSEHIP_D void __pipeline_arrive_on(__mbarrier_t* barrier) {
  __asm__ volatile("cp.async.mbarrier.arrive.b64 [%0];" ::"l"(barrier) : "memory");
}

#endif

#include <hip/detail/restore_macros.h>
