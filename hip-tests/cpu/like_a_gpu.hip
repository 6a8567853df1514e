// What programs count on in a GPU: streams and blocks that wait for each other, and much shared memory.
// DEVICES: cpu
// RUN:
// RUN: one-core
#include "buffer.h"

#include <sched.h>
#include <xmmintrin.h>

__global__ void wait_for(volatile int* flag) {
  while (!*flag) {
  }
}
__global__ void raise_flag(volatile int* flag) { *flag = 1; }

// More streams than cores wait for the host, which waits for yet another.
void streams_are_independent() {
  int* flags;
  CHECK_HIP(hipHostMalloc(&flags, 2 * sizeof(int)));
  std::vector<hipStream_t> streams(40);
  for (auto& stream : streams) CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (int round = 0; round < 3; ++round) {
    flags[0] = flags[1] = 0;
    for (size_t i = 1; i < streams.size(); ++i) wait_for<<<i % 3 + 1, 64, 0, streams[i]>>>(flags);
    // The memory is too much to be filled by the calling thread at once.
    Buffer<char> large(1 << 20);
    CHECK_HIP(hipMemsetAsync(large.data, 1, large.count, streams[0]));
    raise_flag<<<1, 1, 0, streams[0]>>>(flags + 1);
    CHECK_HIP(hipStreamSynchronize(streams[0]));
    CHECK_EQ(flags[1], 1);
    __atomic_store_n(flags, 1, __ATOMIC_SEQ_CST);
    CHECK_HIP(hipDeviceSynchronize());
  }
}

// Each round, every block reads what the next one wrote before a barrier of the program's own.
__global__ void pass_around(volatile int* values, unsigned* arrived, int rounds) {
  const auto barrier = [&](unsigned number) {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrived, 1);
      while (atomicAdd(arrived, 0) < number * gridDim.x) {
      }
    }
    __syncthreads();
  };
  for (int round = 0; round < rounds; ++round) {
    const int next = values[(blockIdx.x + 1) % gridDim.x];
    barrier(2 * round + 1);
    values[blockIdx.x] = next + 1;
    barrier(2 * round + 2);
  }
}

// Here the whole block waits, with a barrier in each round.
__global__ void wait_for_the_last(volatile int* flag) {
  if (blockIdx.x == gridDim.x - 1) *flag = 1;
  while (!__syncthreads_or(*flag)) {
  }
}

void resident_blocks_run_at_once() {
  int each, units;
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, pass_around, 128, 0));
  CHECK_HIP(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  CHECK(each * units >= 16);
  Buffer<int> values(each * units);
  Buffer<unsigned> arrived(1);
  pass_around<<<values.count, 128>>>(values.data, arrived.data, 5);
  for (int value : values.read()) CHECK_EQ(value, 5);
  wait_for_the_last<<<values.count, 128>>>(Buffer<int>(1).data);
}

__global__ void reverse_through_shared(int* values, int count) {
  extern __shared__ int shared[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) shared[count - 1 - i] = i;
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = shared[i];
}

void shared_memory_is_large() {
  const int bytes = 227 << 10, count = bytes / sizeof(int);
  Buffer<int> values(count);
  reverse_through_shared<<<1, 1024, bytes>>>(values.data, count);
  int expected = count;
  for (int value : values.read()) CHECK_EQ(value, --expected);
}

__global__ void halve(float* values) { values[0] /= 2, values[1] /= 3, values[2] /= 0; }

// The calling thread may be the one that runs the kernel.
void the_hosts_float_settings_do_not_count() {
  Buffer<float> values({0x1p-140f, 1, 1});
  const unsigned before = _mm_getcsr();
  const unsigned odd =
      (before | _MM_FLUSH_ZERO_ON | _MM_ROUND_TOWARD_ZERO) & ~(_MM_MASK_DIV_ZERO | _MM_EXCEPT_MASK);
  halve<<<1, 1>>>(Buffer<float>(3).data);
  _mm_setcsr(odd);
  halve<<<1, 1>>>(values.data);
  const hipError_t status = hipDeviceSynchronize();
  const unsigned after = _mm_getcsr();
  _mm_setcsr(before);
  CHECK_HIP(status);
  CHECK_EQ(after & ~_MM_EXCEPT_INEXACT, odd);
  CHECK(values.read() == (std::vector<float>{0x1p-141f, 1.f / 3, INFINITY}));
}

int main(int count, char**) {
  if (count > 1) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  }
  streams_are_independent();
  resident_blocks_run_at_once();
  shared_memory_is_large();
  the_hosts_float_settings_do_not_count();
}
