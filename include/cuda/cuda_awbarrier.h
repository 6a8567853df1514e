/* The barrier that came before libcu++'s. */
#pragma once

#include <hip/detail/hide_macros.h>

#include "cuda_awbarrier_primitives.h"

#ifdef __ROSEHIP_KERNELS__
namespace nvcuda {
namespace experimental {

struct awbarrier {
  struct arrival_token {
    __ROSEHIP_D unsigned pending_count() const { return __mbarrier_token_pending_count(__token); }
    __mbarrier_token_t __token;
  };

  awbarrier() = default;
  awbarrier(const awbarrier&) = delete;
  awbarrier& operator=(const awbarrier&) = delete;

  static __ROSEHIP_HD constexpr unsigned max() { return (1u << 20) - 1; }
  __ROSEHIP_D arrival_token arrive() { return {__mbarrier_arrive(&__state)}; }
  __ROSEHIP_D arrival_token arrive_and_drop() { return {__mbarrier_arrive_and_drop(&__state)}; }
  __ROSEHIP_D void arrive_and_wait() { wait(arrive()); }
  __ROSEHIP_D bool try_wait(arrival_token token, unsigned) {
    return __mbarrier_test_wait(&__state, token.__token);
  }
  __ROSEHIP_D bool try_wait_parity(bool phase, unsigned) {
    return __mbarrier_test_wait_parity(&__state, phase);
  }
  __ROSEHIP_D void wait(arrival_token token) {
    while (!try_wait(token, 0)) {
    }
  }
  __ROSEHIP_D bool timed_wait(arrival_token token, unsigned cycles) {
    return __within(cycles, [&] { return try_wait(token, 0); });
  }
  __ROSEHIP_D bool timed_wait_parity(bool phase, unsigned cycles) {
    return __within(cycles, [&] { return try_wait_parity(phase, 0); });
  }

  __mbarrier_t __state;

private:
  template <class Test> static __ROSEHIP_D bool __within(unsigned cycles, Test test) {
    for (const long long start = clock64(); !test();)
      if (clock64() - start >= cycles) return false;
    return true;
  }
};

__ROSEHIP_D void init(awbarrier* barrier, unsigned expected) { __mbarrier_init(&barrier->__state, expected); }
__ROSEHIP_D void inval(awbarrier* barrier) { __mbarrier_inval(&barrier->__state); }

} // namespace experimental
} // namespace nvcuda
#endif

#include <hip/detail/restore_macros.h>
