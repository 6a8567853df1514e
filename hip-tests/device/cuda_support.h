// What the tests in CUDA's dialect share. NVIDIA's nvcc builds them too.
#pragma once

#include <vector>

#include "../support/check.h"

// A check inside a kernel. CHECK_KERNEL then waits, and reports the lowest line that failed.
__device__ unsigned failed_line = ~0u;
#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : (void)atomicMin(&failed_line, unsigned(__LINE__)))
#define CHECK_KERNEL()                                                                                       \
  do {                                                                                                       \
    unsigned line;                                                                                           \
    CHECK_HIP(cudaGetLastError());                                                                           \
    CHECK_HIP(cudaMemcpyFromSymbol(&line, failed_line, sizeof line));                                        \
    if (line != ~0u) CHECK_FAIL("the kernel's check on line %u failed", line);                               \
  } while (0)
