/* Barriers in shared memory, at which threads arrive and later wait. */
#pragma once

#include <hip/detail/hide_macros.h>

#include "cuda_runtime.h"

typedef unsigned long __mbarrier_t;
typedef unsigned long __mbarrier_token_t;

#ifdef __ROSEHIP_KERNELS__

__ROSEHIP_D unsigned __mbarrier_maximum_count() { return (1u << 20) - 1; }

__ROSEHIP_D void __mbarrier_init(__mbarrier_t* barrier, unsigned expected) {
  __asm__ volatile("mbarrier.init.b64 [%0], %1;" ::"l"(barrier), "r"(expected) : "memory");
}

__ROSEHIP_D void __mbarrier_inval(__mbarrier_t* barrier) {
  __asm__ volatile("mbarrier.inval.b64 [%0];" ::"l"(barrier) : "memory");
}

#define __ROSEHIP_DEFINE(name, operation)                                                                    \
  __ROSEHIP_D __mbarrier_token_t __mbarrier_##name(__mbarrier_t* barrier) {                                  \
    __mbarrier_token_t token;                                                                                \
    __asm__ volatile("mbarrier." #operation ".b64 %0, [%1];" : "=l"(token) : "l"(barrier) : "memory");       \
    return token;                                                                                            \
  }
__ROSEHIP_DEFINE(arrive, arrive)
__ROSEHIP_DEFINE(arrive_and_drop, arrive_drop)
#undef __ROSEHIP_DEFINE

// The `try` forms may wait for up to a time, which they need not do.
#define __ROSEHIP_DEFINE(suffix, modifier, Phase)                                                            \
  __ROSEHIP_D bool __mbarrier_test_wait##suffix(__mbarrier_t* barrier, Phase phase) {                        \
    unsigned has_passed;                                                                                     \
    __asm__ volatile("{ .reg .pred p; mbarrier.test_wait" modifier                                           \
                     ".b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"                                             \
                     : "=r"(has_passed)                                                                      \
                     : "l"(barrier), "l"(__mbarrier_token_t(phase))                                          \
                     : "memory");                                                                            \
    return has_passed;                                                                                       \
  }                                                                                                          \
  __ROSEHIP_D bool __mbarrier_try_wait##suffix(__mbarrier_t* barrier, Phase phase, unsigned) {               \
    return __mbarrier_test_wait##suffix(barrier, phase);                                                     \
  }
__ROSEHIP_DEFINE(, "", __mbarrier_token_t)
__ROSEHIP_DEFINE(_parity, ".parity", bool)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D unsigned __mbarrier_token_pending_count(__mbarrier_token_t token) {
  unsigned count;
  __asm__("mbarrier.pending_count.b64 %0, %1;" : "=r"(count) : "l"(token));
  return count;
}

#endif

#include <hip/detail/restore_macros.h>
