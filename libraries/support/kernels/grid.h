// How the libraries' kernels are launched.
#pragma once

#include <hip/hip_runtime.h>

using i64 = long long;

#define INLINE __device__ __forceinline__

// Every kernel has blocks of this many threads, and any number of blocks.
constexpr int THREADS = 256;

// Loops whose rounds are shared out among the grid's blocks, or among its threads.
#define FOR_BLOCKS(i, count) for (i64 i = blockIdx.x; i < (count); i += gridDim.x)
#define FOR_THREADS(i, count)                                                                                \
  for (i64 i = i64(blockIdx.x) * THREADS + threadIdx.x; i < (count); i += i64(gridDim.x) * THREADS)

// Takes the remainder off `number`, which is not negative, and leaves it the quotient. Most devices divide
// much faster in 32 bits.
INLINE i64 split(i64& number, i64 divisor) {
  const i64 whole = number;
  number = (whole | divisor) >> 32 ? whole / divisor : unsigned(whole) / unsigned(divisor);
  return whole - number * divisor;
}

// A kernel that passes its one parameter to a function.
#define DEFINE(name, Parameter, ...)                                                                         \
  extern "C" __global__ __launch_bounds__(THREADS) void name(const Parameter it) { __VA_ARGS__(it); }
