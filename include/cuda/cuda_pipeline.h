/* The pipeline that came before libcu++'s. */
#pragma once

#include <hip/detail/hide_macros.h>

#include "cuda_awbarrier.h"
#include "cuda_pipeline_primitives.h"

#ifdef __ROSEHIP_KERNELS__
namespace nvcuda {
namespace experimental {

class pipeline {
public:
  __ROSEHIP_D pipeline() : batches_(0) {}
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;

  // Returns the batch's number.
  __ROSEHIP_D size_t commit() { return __pipeline_commit(), batches_++; }
  __ROSEHIP_D void commit_and_wait() { wait(commit()); }
  __ROSEHIP_D void wait(size_t batch) { __pipeline_wait_prior(batch < batches_ ? batches_ - batch - 1 : 0); }
  template <unsigned Pending> __ROSEHIP_D void wait_prior() { __pipeline_wait_prior(Pending); }
  __ROSEHIP_D void arrive_on(awbarrier& barrier) { __pipeline_arrive_on(&barrier.__state); }

private:
  size_t batches_;
};

// These copy at once.
template <class T> __ROSEHIP_D void memcpy_async(T& to, const T& from, pipeline&) {
  __builtin_memcpy(&to, &from, sizeof to);
}
template <class T, size_t Count, size_t Present>
__ROSEHIP_D void memcpy_async(T (*to)[Count], const T (*from)[Present], pipeline&) {
  static_assert(Present <= Count, "the source is longer than the destination");
  __builtin_memcpy(*to, *from, sizeof *from);
  __builtin_memset(*to + Present, 0, sizeof *to - sizeof *from);
}

} // namespace experimental
} // namespace nvcuda
#endif

#include <hip/detail/restore_macros.h>
