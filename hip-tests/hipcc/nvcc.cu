// nvcc's everyday flags, and its separate device link, whose object any linker takes.
// BUILD: nvcc -dc -arch=sm_90 -Xcompiler -fPIC,-Wall -x cu ${SRC}/parts/counter.hip ${SRC}/parts/twice.hip
// BUILD: nvcc -lib counter.o twice.o -o libparts.a
// BUILD: nvcc -dc -x cu -DNAME=first,VALUE=1 ${SRC}/parts/unit.cpp -o first.o
// BUILD: nvcc -dlink first.o -o linked.o
// BUILD: nvcc -c ${SRC}/parts/plain.c
// BUILD: nvcc -c -Xcompiler -Wall,-Wextra,-Werror ${SRC}/parts/untidy_kernel.cu
// FLAGS: -rdc=true -gencode arch=compute_80,code=sm_80 --use_fast_math -lineinfo -Xptxas -v
// FLAGS: --default-stream per-thread --expt-relaxed-constexpr -L. -lcudart,parts first.o linked.o plain.o
// DEVICES: once
#include "check.h"

__device__ int count();
int first();
extern "C" int count_devices(void);

__global__ void report(int* out) { *out = count(); }

int main() {
  int *on_device, result;
  CHECK_HIP(cudaMalloc(&on_device, sizeof result));
  report<<<1, 1>>>(on_device);
  CHECK_HIP(cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost));
  CHECK_EQ(result, 82);
  CHECK_EQ(first(), 101);
  CHECK(count_devices() > 0);
}
