// Inlining all of this would take a million copies of the innermost function.
#include "parts/outputs.h"

template <int depth> __host__ __device__ __attribute__((noinline)) unsigned level(unsigned x) {
  if constexpr (depth == 0)
    return x * 2654435761u + 1;
  else
    return x >> depth & 1 ? level<depth - 1>(x + depth) ^ 5 : level<depth - 1>(x * 3) + 7;
}

__host__ __device__ unsigned long long tree(unsigned thread) { return level<20>(scramble(thread)); }

int main() { CHECK_LIKE_HOST(tree); }
