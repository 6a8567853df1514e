// A project that is set up for GCC's OpenMP, and links its runtime, has some of its files compiled by nvcc.
// BUILD: nvcc -Xcompiler -fopenmp -DNAME=by_nvcc -c ${SRC}/parts/threads.cpp -o by_nvcc.o
// BUILD: c++ -fopenmp -DNAME=by_gcc -c ${SRC}/parts/threads.cpp -o by_gcc.o
// FLAGS: by_nvcc.o by_gcc.o -lgomp
// DEVICES: once
#include "check.h"

#include <rocm-core/rocm_version.h>

static_assert(__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10 == CUDART_VERSION);
static_assert(ROCM_VERSION_MAJOR == 7);

int by_nvcc(), by_gcc();

int main() {
  CHECK_EQ(by_nvcc(), 7);
  CHECK_EQ(by_gcc(), 7);
}
