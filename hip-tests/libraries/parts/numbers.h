// Seeded random numbers of any type, and arrays of them on the device.
#pragma once

#include <cuComplex.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <complex>
#include <random>
#include <vector>

#include "check.h"

using Number = std::complex<double>;

// False under NVIDIA's toolkit, which leaves some arguments unchecked and some orders open.
#ifdef __ROSEHIP_CUDA__
constexpr bool IS_OURS = true;
#else
constexpr bool IS_OURS = false;
#endif

inline std::mt19937 random_bits(1);
inline int pick(int low, int high) { return low + random_bits() % (high - low + 1); }
template <class T> T one_of(std::initializer_list<T> all) { return all.begin()[pick(0, all.size() - 1)]; }

template <class T>
constexpr bool is_complex = std::is_same_v<T, cuComplex> || std::is_same_v<T, cuDoubleComplex>;
template <class T> T from(Number z) {
  if constexpr (is_complex<T>)
    return {decltype(T::x)(z.real()), decltype(T::x)(z.imag())};
  else
    return T(std::conditional_t<std::is_same_v<T, double>, double, float>(z.real()));
}
template <class T> Number to_number(T x) {
  if constexpr (is_complex<T>)
    return {x.x, x.y};
  else
    return double(std::conditional_t<std::is_same_v<T, double>, double, float>(x));
}
template <class T> Number any_number() {
  const double unit = std::is_integral_v<T> ? 1 : 1. / 16;
  return {pick(-16, 16) * unit, is_complex<T> ? pick(-16, 16) * unit : 0};
}

template <class T> struct Buffer {
  T* data;
  size_t count;

  Buffer(const std::vector<T>& values) : count(values.size()) {
    CHECK_HIP(cudaMalloc(&data, (count + 1) * sizeof(T)));
    CHECK_HIP(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyDefault));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(count);
    CHECK_HIP(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDefault));
    return values;
  }
};

// Captures what `submit` gives a stream, and launches it that many times.
template <class Submit> void in_a_graph(int launches, Submit submit) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK_HIP(cudaStreamCreate(&stream));
  CHECK_HIP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  submit(stream);
  CHECK_HIP(cudaStreamEndCapture(stream, &graph));
  CHECK_HIP(cudaGraphInstantiate(&exec, graph));
  CHECK_HIP(cudaGraphDestroy(graph));
  while (launches--) CHECK_HIP(cudaGraphLaunch(exec, stream));
  CHECK_HIP(cudaStreamSynchronize(stream));
}
