// Its status is 42.
#include <hip/hip_runtime.h>

__constant__ int weights[2] = {1, 2};

__global__ void __launch_bounds__(32) total(int* out) {
  __shared__ int values[32];
  values[threadIdx.x] = weights[threadIdx.x % 2];
  __syncthreads();
  atomicAdd(out, __shfl_xor(values[31 - threadIdx.x], 1));
}

int main() {
  int *on_device, sum = -6;
  if (hipMalloc(&on_device, 4) || hipMemcpy(on_device, &sum, 4, hipMemcpyHostToDevice)) return 1;
  total<<<1, 32>>>(on_device);
  return hipMemcpy(&sum, on_device, 4, hipMemcpyDeviceToHost) ? 1 : sum;
}
