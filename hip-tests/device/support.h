// What the device-language tests share: checks inside kernels, and seeded inputs.
#pragma once

#include "buffer.h"
#include "check.h"
#include <hip/hip_runtime.h>

#include <cmath>
#include <limits>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

// A check inside a kernel. CHECK_KERNEL then waits, and reports the lowest line that failed.
__device__ u32 failed_line = ~0u;
#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : (void)atomicMin(&failed_line, u32(__LINE__)))
#define CHECK_KERNEL()                                                                                       \
  do {                                                                                                       \
    u32 line;                                                                                                \
    CHECK_HIP(hipGetLastError());                                                                            \
    CHECK_HIP(hipMemcpyFromSymbol(&line, failed_line, sizeof line));                                         \
    if (line != ~0u) CHECK_FAIL("the kernel's check on line %u failed", line);                               \
  } while (0)

// Zero, which no compiler can know: adding it keeps a check from being folded.
__device__ volatile int opaque_zero;

template <class Function, class In, class Out>
__global__ void apply_kernel(const In* in, Out* out, size_t count) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) Function()(in[i], out[i]);
}

// Runs `Function()(input, output)` on the device for each input.
template <class Function, class Out, class In> std::vector<Out> on_device(const std::vector<In>& inputs) {
  Buffer<In> in(inputs);
  Buffer<Out> out(inputs.size());
  apply_kernel<Function><<<(inputs.size() + 63) / 64, 64>>>(in.data, out.data, inputs.size());
  return out.read();
}

// Equal, with the signs of zeros told apart and all NaNs alike.
template <class T> __host__ __device__ bool identical(T a, T b) {
  if constexpr (std::is_floating_point_v<T>)
    return a == b ? std::signbit(a) == std::signbit(b) : a != a && b != b;
  else
    return a == b;
}

// SplitMix64.
struct Random {
  u64 state = 1;

  __host__ __device__ u64 bits() {
    u64 x = state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  double between(double low, double high) { return low + (high - low) * double(bits() >> 11) * 0x1p-53; }

  // Any bit pattern.
  template <class T> T any() {
    const u64 pattern = bits();
    T value;
    memcpy(&value, &pattern, sizeof value);
    return value;
  }
};

template <class Real> std::vector<Real> special_values() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> values = {Limits::quiet_NaN()};
  for (Real x :
       {Real(0), Real(0.5), Real(1), Real(1.5), Real(2), Real(2.5), Real(3), 1 + Limits::epsilon(),
        1 - Limits::epsilon() / 2, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}
