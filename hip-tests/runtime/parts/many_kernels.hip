// A library with more kernels than are ever built ahead.
#include <hip/hip_runtime.h>
#include <utility>

template <int N> __global__ void add(int* number) { *number += N; }

template <int... N> static void launch(int* number, std::integer_sequence<int, N...>) {
  (add<N><<<1, 1>>>(number), ...);
}

void launch_many(int* number) { launch(number, std::make_integer_sequence<int, 70>()); }
