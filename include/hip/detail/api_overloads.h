// The C++ forms of the host API: typed pointers, symbols by reference and kernels by name.
// The installed tree has a second copy, with CUDA's names.
#pragma once

extern "C++" {

// Allocators.

template <class T> inline hipError_t hipMalloc(T** ptr, size_t size) { return hipMalloc((void**)ptr, size); }

template <class T> inline hipError_t hipMallocPitch(T** ptr, size_t* pitch, size_t width, size_t height) {
  return hipMallocPitch((void**)ptr, pitch, width, height);
}

template <class T> inline hipError_t hipHostAlloc(T** ptr, size_t size, unsigned flags = 0) {
  return hipHostAlloc((void**)ptr, size, flags);
}

template <class T> inline hipError_t hipMallocHost(T** ptr, size_t size, unsigned flags = 0) {
  return hipHostAlloc((void**)ptr, size, flags);
}

template <class T>
inline hipError_t hipMallocManaged(T** ptr, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void**)ptr, size, flags);
}

template <class T> inline hipError_t hipHostGetDevicePointer(T** ptr, void* host, unsigned flags) {
  return hipHostGetDevicePointer((void**)ptr, host, flags);
}

template <class T> inline hipError_t hipMallocAsync(T** ptr, size_t size, hipStream_t stream) {
  return hipMallocAsync((void**)ptr, size, stream);
}

template <class T>
inline hipError_t hipMallocAsync(T** ptr, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)ptr, size, pool, stream);
}

template <class T>
inline hipError_t hipMallocFromPoolAsync(T** ptr, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)ptr, size, pool, stream);
}

// Device variables.

template <class T> inline hipError_t hipGetSymbolAddress(void** ptr, const T& symbol) {
  return hipGetSymbolAddress(ptr, (const void*)&symbol);
}

template <class T> inline hipError_t hipGetSymbolSize(size_t* size, const T& symbol) {
  return hipGetSymbolSize(size, (const void*)&symbol);
}

template <class T>
inline hipError_t hipMemcpyToSymbol(const T& symbol, const void* src, size_t size, size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void*)&symbol, src, size, offset, kind);
}

template <class T>
inline hipError_t hipMemcpyToSymbolAsync(const T& symbol, const void* src, size_t size, size_t offset = 0,
                                         hipMemcpyKind kind = hipMemcpyHostToDevice, hipStream_t stream = 0) {
  return hipMemcpyToSymbolAsync((const void*)&symbol, src, size, offset, kind, stream);
}

template <class T>
inline hipError_t hipMemcpyFromSymbol(void* dst, const T& symbol, size_t size, size_t offset = 0,
                                      hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(dst, (const void*)&symbol, size, offset, kind);
}

template <class T>
inline hipError_t hipMemcpyFromSymbolAsync(void* dst, const T& symbol, size_t size, size_t offset = 0,
                                           hipMemcpyKind kind = hipMemcpyDeviceToHost,
                                           hipStream_t stream = 0) {
  return hipMemcpyFromSymbolAsync(dst, (const void*)&symbol, size, offset, kind, stream);
}

// Kernels.

template <class... Args>
inline hipError_t hipLaunchKernel(void (*kernel)(Args...), dim3 grid, dim3 block, void** args,
                                  size_t shared = 0, hipStream_t stream = 0) {
  return hipLaunchKernel((const void*)kernel, grid, block, args, shared, stream);
}

template <class... Args>
inline hipError_t hipLaunchCooperativeKernel(void (*kernel)(Args...), dim3 grid, dim3 block, void** args,
                                             unsigned shared = 0, hipStream_t stream = 0) {
  return hipLaunchCooperativeKernel((const void*)kernel, grid, block, args, shared, stream);
}

template <class... Args, class... Given>
inline hipError_t hipLaunchKernelEx(const hipLaunchConfig_t* config, void (*kernel)(Args...),
                                    Given&&... given) {
  return [&](Args... converted) {
    void* args[] = {(void*)&converted..., nullptr};
    return hipLaunchKernelExC(config, (const void*)kernel, args);
  }(static_cast<Given&&>(given)...);
}

template <class... Args>
inline hipError_t hipFuncGetAttributes(hipFuncAttributes* out, void (*kernel)(Args...)) {
  return hipFuncGetAttributes(out, (const void*)kernel);
}

template <class... Args>
inline hipError_t hipFuncSetAttribute(void (*kernel)(Args...), hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class... Args>
inline hipError_t hipFuncSetCacheConfig(void (*kernel)(Args...), hipFuncCache_t config) {
  return hipFuncSetCacheConfig((const void*)kernel, config);
}

template <class... Args>
inline hipError_t hipFuncSetSharedMemConfig(void (*kernel)(Args...), hipSharedMemConfig config) {
  return hipFuncSetSharedMemConfig((const void*)kernel, config);
}

template <class T>
inline hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T kernel, int threads,
                                                               size_t shared) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads, shared);
}

template <class T>
inline hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, T kernel, int threads,
                                                                        size_t shared, unsigned flags) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void*)kernel, threads, shared,
                                                               flags);
}

template <class T>
inline hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* threads, T kernel, size_t shared = 0,
                                                    int limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, threads, (const void*)kernel, shared, limit);
}

template <class T>
inline hipError_t hipOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* threads, T kernel,
                                                             size_t shared = 0, int limit = 0,
                                                             unsigned flags = 0) {
  if (flags > hipOccupancyDisableCachingOverride) return hipErrorInvalidValue;
  return hipOccupancyMaxPotentialBlockSize(grid, threads, (const void*)kernel, shared, limit);
}

// The largest block, in whole warps, whose shared memory `shared_for(threads)` fits.
template <class SharedFor, class T>
inline hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int* grid, int* threads, T kernel,
                                                                         SharedFor shared_for, int limit = 0,
                                                                         unsigned flags = 0) {
  if (!kernel) return hipErrorInvalidValue;
  hipError_t status = hipOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, kernel, 0, limit, flags);
  for (int size = status == hipSuccess ? *threads : 0; size > 0; size = (size - 1) / 32 * 32) {
    status = hipOccupancyMaxPotentialBlockSize(grid, threads, (const void*)kernel, shared_for(size), size);
    if (status != hipSuccess || *grid > 0) break;
  }
  return status;
}

template <class SharedFor, class T>
inline hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMem(int* grid, int* threads, T kernel,
                                                                SharedFor shared_for, int limit = 0) {
  return hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, threads, kernel, shared_for, limit);
}

// Events.

inline hipError_t hipEventCreate(hipEvent_t* event, unsigned flags) {
  return hipEventCreateWithFlags(event, flags);
}
}
