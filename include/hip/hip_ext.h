// AMD's extended launch, which can record an event before and after the kernel.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_runtime.h>

#ifdef __cplusplus
namespace __rosehip {

template <class... Parameters, class... Arguments>
inline void launch_between(void (*kernel)(Parameters...), const dim3& grid, const dim3& block,
                           unsigned shared_bytes, hipStream_t stream, hipEvent_t start, hipEvent_t stop,
                           unsigned flags, Arguments... arguments) {
  [&](Parameters... converted) {
    void* addresses[] = {
        const_cast<void*>(static_cast<const volatile void*>(__builtin_addressof(converted)))..., nullptr};
    // As with any launch, a failure is left for hipGetLastError.
    (void)hipExtLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, addresses, shared_bytes,
                             stream, start, stop, int(flags));
  }(arguments...);
}

} // namespace __rosehip

// The default lets a kernel template's parameters come from the arguments.
template <class... Arguments, class Kernel = void (*)(Arguments...)>
inline void hipExtLaunchKernelGGL(Kernel kernel, const dim3& grid, const dim3& block, unsigned shared_bytes,
                                  hipStream_t stream, hipEvent_t start, hipEvent_t stop, unsigned flags,
                                  Arguments... arguments) {
  __rosehip::launch_between(kernel, grid, block, shared_bytes, stream, start, stop, flags, arguments...);
}
#endif

#include <hip/detail/restore_macros.h>
