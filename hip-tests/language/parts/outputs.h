// Device memory that a kernel fills and a test then reads.
#pragma once

#include <hip/hip_runtime.h>
#include <vector>

#include "buffer.h"
#include "check.h"

template <class T> struct Outputs : Buffer<T> {
  using Buffer<T>::Buffer;

  // Each element is `expected(index)`.
  template <class F> void expect(const char* what, F expected) const {
    const std::vector<T> values = this->read();
    for (size_t i = 0; i < values.size(); i++)
      if (values[i] != T(expected(i)))
        CHECK_FAIL("%s[%zu] is %s, not %s", what, i, check::show(values[i]).chars,
                   check::show(T(expected(i))).chars);
  }
};

// A number that differs in every bit from one seed to the next.
__host__ __device__ inline unsigned long long scramble(unsigned long long seed) {
  seed = (seed + 1) * 0x9e3779b97f4a7c15ull;
  return (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9ull;
}

template <auto function> __global__ void apply(unsigned long long* out) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  out[thread] = function(thread);
}

// `function(thread)` gives the same on the device as on the host.
#define CHECK_LIKE_HOST(function)                                                                            \
  do {                                                                                                       \
    Outputs<unsigned long long> out(256);                                                                    \
    apply<function><<<4, 64>>>(out.data);                                                                    \
    out.expect(#function, [](unsigned thread) { return function(thread); });                                 \
  } while (0)
