// The C++ forms of the runtime API that HIP lacks. api_overloads.h has those that both have.
#pragma once

extern "C++" {

namespace __rosehip {

inline cudaChannelFormatDesc for_cuda(hipChannelFormatDesc format) {
  return {format.x, format.y, format.z, format.w, cudaChannelFormatKind(format.f)};
}

} // namespace __rosehip

template <class T> inline cudaChannelFormatDesc cudaCreateChannelDesc() {
  return __rosehip::for_cuda(hipCreateChannelDesc<T>());
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() {
  return __rosehip::for_cuda(hipCreateChannelDescHalf());
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf1() { return cudaCreateChannelDescHalf(); }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() {
  return __rosehip::for_cuda(hipCreateChannelDescHalf2());
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() {
  return __rosehip::for_cuda(hipCreateChannelDescHalf4());
}

// CUDA has only templates of this name. They all end here.
inline cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid, int* threads, const void* kernel,
                                                      size_t shared, int limit) {
  return cudaError_t(hipOccupancyMaxPotentialBlockSize(grid, threads, kernel, shared, limit));
}

template <class... Args> inline cudaError_t cudaGetKernel(cudaKernel_t* handle, void (*kernel)(Args...)) {
  return cudaGetKernel(handle, (const void*)kernel);
}

template <class... Args> inline cudaError_t cudaFuncGetName(const char** name, void (*kernel)(Args...)) {
  return cudaFuncGetName(name, (const void*)kernel);
}

template <class... Args>
inline cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* size, void (*kernel)(Args...),
                                                             int blocks, int threads) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(size, (const void*)kernel, blocks, threads);
}

template <class... Args>
inline cudaError_t cudaOccupancyMaxActiveClusters(int* count, void (*kernel)(Args...),
                                                  const cudaLaunchConfig_t* config) {
  return cudaOccupancyMaxActiveClusters(count, (const void*)kernel, config);
}

template <class... Args>
inline cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, void (*kernel)(Args...),
                                                        const cudaLaunchConfig_t* config) {
  return cudaOccupancyMaxPotentialClusterSize(size, (const void*)kernel, config);
}

template <class T>
inline cudaError_t cudaUserObjectCreate(cudaUserObject_t* handle, T* object, unsigned references,
                                        unsigned flags) {
  return cudaUserObjectCreate(
      handle, object, [](void* it) { delete static_cast<T*>(it); }, references, flags);
}

// Graph nodes that copy to and from a variable, which is given by reference.
#define __ROSEHIP_DEFINE(to, from, leading, ...)                                                             \
  template <class T>                                                                                         \
  inline cudaError_t to(__VA_ARGS__, const T& symbol, const void* src, size_t size, size_t offset,           \
                        cudaMemcpyKind kind) {                                                               \
    return to(__ROSEHIP_UNWRAP leading, (const void*)&symbol, src, size, offset, kind);                      \
  }                                                                                                          \
  template <class T>                                                                                         \
  inline cudaError_t from(__VA_ARGS__, void* dst, const T& symbol, size_t size, size_t offset,               \
                          cudaMemcpyKind kind) {                                                             \
    return from(__ROSEHIP_UNWRAP leading, dst, (const void*)&symbol, size, offset, kind);                    \
  }
#define __ROSEHIP_UNWRAP(...) __VA_ARGS__
__ROSEHIP_DEFINE(cudaGraphAddMemcpyNodeToSymbol, cudaGraphAddMemcpyNodeFromSymbol,
                 (node, graph, after, count), cudaGraphNode_t* node, cudaGraph_t graph,
                 const cudaGraphNode_t* after, size_t count)
__ROSEHIP_DEFINE(cudaGraphMemcpyNodeSetParamsToSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol, (node),
                 cudaGraphNode_t node)
__ROSEHIP_DEFINE(cudaGraphExecMemcpyNodeSetParamsToSymbol, cudaGraphExecMemcpyNodeSetParamsFromSymbol,
                 (exec, node), cudaGraphExec_t exec, cudaGraphNode_t node)
#undef __ROSEHIP_UNWRAP
#undef __ROSEHIP_DEFINE
}
