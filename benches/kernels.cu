// The speed of compiled kernels. Each runs for a while first, so that a runtime may tune it.
#include "gpu.h"
#include "measure.h"
#ifdef __HIPCC__
#include <hip/hip_fp16.h>
#else
#include <cuda_fp16.h>
#endif

constexpr int block = 256;

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void warp_sums(const float* in, float* out, int rounds) {
  float value = in[thread()];
  for (int round = 0; round < rounds; round++) {
    for (int distance = 16; distance > 0; distance /= 2)
      value += __shfl_xor_sync(0xffffffff, value, distance);
    value *= 1.f / 32;
  }
  out[thread()] = value;
}

__global__ void float_atomics(const float* in, float* out, int rounds) {
  for (int round = 0; round < rounds; round++) atomicAdd(&out[(thread() + 97 * round) % 4096], in[thread()]);
}

__global__ void half_pairs(const float* in, float* out, int rounds) {
  __half2 x = __float2half2_rn(in[thread()]), y = x;
  const __half2 scale = __float2half2_rn(0.5f);
  for (int round = 0; round < 16 * rounds; round++) {
    x = __hfma2(x, scale, y);
    y = __hmul2(__hadd2(y, x), scale);
  }
  out[thread()] = __low2float(x) + __high2float(y);
}

__global__ void accumulate(const float* in, float* out, int rounds) {
  for (int round = 0; round < rounds; round++) out[thread()] += in[round] * in[thread()];
}

__global__ void convolve(const float* in, float* out, int width) {
  const int count = gridDim.x * blockDim.x;
  float sum = 0;
  for (int tap = 0; tap < width; tap++) sum += in[tap] * in[(thread() + tap) % count];
  out[thread()] = sum;
}

int main() {
  int processors = 0;
#ifdef __HIPCC__
  CALL(DeviceGetAttribute, &processors, hipDeviceAttributeMultiprocessorCount, 0);
#else
  CALL(DeviceGetAttribute, &processors, cudaDevAttrMultiProcessorCount, 0);
#endif
  const int blocks = 64 * processors;
  std::vector<float> values(size_t(blocks) * block);
  for (size_t i = 0; i < values.size(); i++) values[i] = i * 7919 % 1000 / 1e4f;
  float *in, *out;
  const size_t size = values.size() * sizeof(float);
  for (float** array : {&in, &out}) {
    CALL(Malloc, array, size);
    CALL(Memcpy, *array, values.data(), size, GPU(MemcpyHostToDevice));
  }

  const auto time = [&](const char* name, void (*kernel)(const float*, float*, int)) {
    const auto launch = [&] { kernel<<<blocks, block>>>(in, out, 25); };
    const auto wait = [] { CALL(DeviceSynchronize); };
    launch();
    for (double spent = 0; spent < 6e5;) spent += microseconds([&] { launch(), wait(); });
    row(name, each(10, launch, wait));
  };
  time("warp reductions (us)", warp_sums);
  time("float atomics (us)", float_atomics);
  time("half2 arithmetic (us)", half_pairs);
  time("accumulate in place (us)", accumulate);
  time("convolution (us)", convolve);
}
