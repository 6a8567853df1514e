// What nvcc takes and clang by itself does not.
// BUILD: nvcc -fsyntax-only -std=c++17 --extended-lambda -I${SRC}/../support ${SRC}/lenient.cu
// FLAGS: -MD --extended-lambda
// DEVICES: once
#include "check.h"

#include <complex>

#if !defined(__NVCC__) || !defined(__CUDACC_EXTENDED_LAMBDA__)
#error "programs know nvcc by its macros"
#endif
#pragma nv_diag_suppress 177

extern "C" [[noreturn]] __device__ void __assertfail(const void*, const void*, unsigned, const void*, size_t);

template <class T> __device__ T never_used(T x) { return x + undeclared; }

// Other templates still take the overload that comes before them.
char chosen(long);
template <class T> int size_of_chosen() { return sizeof chosen(0); }
long chosen(int);

struct Pair {
  float low = 0, high = 0;
};

__shared__ Pair outside;

#define LANE(result) asm("mov.u32 %0, %laneid;" : "=r"(result))

template <class T> __global__ void reverse(float* out) {
  __shared__ Pair slots[32], first;
  static __shared__ __align__(64) std::complex<T> numbers[2][16];
  unsigned lane;
  LANE(lane);
  auto fill = [=] { slots[lane].low = lane; };
  fill();
  numbers[lane / 16][lane % 16] = T(1000);
  if (lane == 0) first.high = 100, outside.low = sizeof slots + reinterpret_cast<size_t>(numbers) % 64;
  __syncthreads();
  out[lane] = slots[31 - lane].low + first.high + outside.low + numbers[1][15].real();
}

// clang-format off
#define UNROLL #pragma unroll
// clang-format on

template <class T> __host__ __device__ T lane_of(T);
template <> __device__ int lane_of(int thread) { return (thread + threadIdx.x) % 32; }

template <class T> struct Constant {
  template <int Value> static __device__ T get() { return Value; }
};

template <class T> __device__ T one(Constant<T> constant) {
  return Constant<T>::get<3>() - constant.get<2>();
}

__global__ void tally(float* count) { atomicAdd(count, one(Constant<float>())); }

#ifdef __CUDA_ARCH__
#define BOTH __host__ __device__
#else
#define BOTH
#endif

class Halver {
public:
  BOTH Halver();
  template <class T> BOTH T operator()(T value) const { return value / divisor; }
  int divisor;
};

BOTH Halver::Halver() : divisor(2) {}

struct Number {
  __host__ __device__ float twice() const;
  __device__ float plus_thread() const;
  float value;
};

float Number::twice() const { return 2 * value; }
float Number::plus_thread() const { return value + threadIdx.x; }

int on_the_host() { return 5; }
__host__ __device__ int for_no_kernel() { return on_the_host(); }

__global__ void total(float* out, int count) {
  extern __shared__ float sized[4];
  __device__ __shared__ float sum;
#pragma unroll
  sum = 0;
#pragma unroll count
  for (int i = 0; i < count; ++i) sized[i] = Number{float(i)}.twice();
#pragma unroll
#pragma unroll
  for (int i = 0; i < count; ++i) sum += sized[i];
  UNROLL
  for (int i = 0; i < 2; ++i) sum += lane_of(32 * i);
  *out = Number{Halver()(2 * sum)}.plus_thread();
}

int main() {
  CHECK_EQ(size_of_chosen<void>(), 1);
  float* out;
  CHECK_HIP(cudaMallocHost(&out, 32 * sizeof *out));
  reverse<double><<<1, 32>>>(out);
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_EQ(out[1], 30 + 100 + 256 + 1000);

  const int rows = 3;
  *out = 0;
  tally<<<{2, rows}, {4, 2, 2}>>>(out);
  tally<<<1, {4}, 0>>>(out);
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_EQ(*out, 100);

  int zeros[for_no_kernel()] = {0};
  // clang-format off
  total<< <1, 1>> >(out, 4 + zeros[4]);
  // clang-format on
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_EQ(*out, 12);
}
