// Code that only looks wrong gets no report, and computes under the checker what it does without.
// DEVICES: cpu
// FLAGS: -lineinfo
// TIMEOUT: 120
#include "checked.h"

#include <cooperative_groups.h>
#include <cuda.h>

constexpr int blocks = 8, threads = 128, count = blocks * threads;

// The last block to arrive adds up what the others have published, and clears the counter.
__global__ void last_block_sums(int* data) {
  __shared__ bool is_last;
  int *partial = data + count, *arrived = partial + blocks;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    is_last = atomicAdd(arrived, 1) == blocks - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < blocks) atomicAdd(data, partial[threadIdx.x]);
  if (is_last && threadIdx.x == 0) *arrived = 0;
}

__global__ void locked(int* data) {
  while (atomicCAS(data + 1, 0, 1) != 0) {
  }
  __threadfence();
  data[0]++;
  __threadfence();
  atomicExch(data + 1, 0);
}

__global__ void over_the_grid(int* data) {
  const int i = blockIdx.x * threads + threadIdx.x;
  for (int round = 0; round < 3; round++) {
    const int next = data[(i + threads) % count];
    cooperative_groups::this_grid().sync();
    data[i] = next + 1;
    cooperative_groups::this_grid().sync();
  }
}

// A plain read starts the loop, as in CUDA's guide.
__global__ void retried(int* data) {
  int old = *data, assumed;
  do old = atomicCAS(data, assumed = old, old + 2);
  while (old != assumed);
}

__global__ void same_value(int* data) {
  __shared__ int number;
  number = blockIdx.x + 1;
  if (number) data[0] = 7;
}

__global__ void in_warps(int* data) {
  __shared__ int tile[threads];
  const int t = threadIdx.x;
  tile[t] = t;
  __syncwarp();
  int sum = tile[t ^ 31];
  const auto half = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  __syncwarp();
  tile[t] = sum;
  half.sync();
  sum += tile[t ^ 15];
  if (t % 32 >= 20) return;
  // What comes from lanes that are not there is dropped.
  const int next = __shfl_down_sync(0xfffff, sum, 1);
  atomicAdd(data, t % 32 < 19 && next > 0);
}

// The edge of a tile is unwritten, and what is computed from it is dropped.
__global__ void ragged(int* data, int valid) {
  __shared__ int in[threads], out[threads];
  const int t = threadIdx.x;
  if (t < valid) in[t] = t;
  __syncthreads();
  out[t ^ 1] = 3 * in[t ^ 1];
  __syncthreads();
  const int value = out[t];
  if (t < valid) atomicAdd(data, value);
}

__global__ void returns_early(int* data, int valid) {
  __shared__ int tile[threads];
  const int t = threadIdx.x, i = blockIdx.x * threads + t;
  if (t >= valid) {
    data[i] = -1;
    return;
  }
  tile[t] = t;
  __syncthreads();
  data[i] = tile[valid - 1 - t];
}

// Some threads return between two barriers, and others from a loop that has one.
__global__ void returns_between(int* data, int rounds) {
  const int t = threadIdx.x;
  __syncthreads();
  if (t > 40) {
    atomicAdd(data + t, 1);
    return;
  }
  for (int round = 0; round < rounds; round++) {
    if (t == round + 1) {
      atomicSub(data + t, round);
      return;
    }
    __syncthreads();
  }
  data[t] = 5;
}

// PTX lets threads meet from two places, unless the barrier is `.aligned`.
__global__ void meets_from_both_sides(int* data) {
  if (threadIdx.x % 2) {
    data[threadIdx.x] = 7;
    asm volatile("barrier.sync 0;" ::: "memory");
  } else {
    asm volatile("{ barrier.sync 0; }" ::: "memory");
    data[threadIdx.x] = data[threadIdx.x + 1];
  }
}

__global__ void rotate(int* data) {
  const int other = data[2 * blockIdx.x + 1 - threadIdx.x];
  __syncthreads();
  data[2 * blockIdx.x + threadIdx.x] = other + 1;
}

// The optimiser reads `first` in every thread, before it chooses.
__global__ void speculated(int* data, int chooser) {
  __shared__ int first;
  if (threadIdx.x == 0) first = data[1] + 5;
  const int value = int(threadIdx.x) == chooser ? first : 1;
  atomicAdd(data, value);
}

struct Padded {
  char tag;
  double value;
};

__global__ void fill_padded(Padded* all) { all[threadIdx.x].tag = 1, all[threadIdx.x].value = 2; }
__global__ void copy_padded(Padded* all) { all[threads + threadIdx.x] = all[threadIdx.x]; }

// Neighbouring blocks write bytes of one word.
__global__ void write_bytes(char* bytes) { bytes[threadIdx.x * blocks + blockIdx.x] = 1; }
__global__ void sum_bytes(const char* bytes, int* data) {
  atomicAdd(data, bytes[blockIdx.x * threads + threadIdx.x]);
}

// Counting from one, with a pointer before the array.
__global__ void add_one(int* before) { before[1 + blockIdx.x * threads + threadIdx.x]++; }

static int* data;

template <class Launch> int first_after(Launch launch) {
  CHECK_HIP(cudaMemset(data, 0, 2 * count * sizeof(int)));
  CHECK_HIP(cudaDeviceSynchronize());
  launch();
  int first;
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_HIP(cudaMemcpy(&first, data, sizeof first, cudaMemcpyDeviceToHost));
  return first;
}

static void in_ordered_streams() {
  cudaStream_t one, other, blocking;
  cudaEvent_t done;
  CHECK_HIP(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
  CHECK_HIP(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  CHECK_HIP(cudaStreamCreate(&blocking));
  CHECK_HIP(cudaEventCreate(&done));
  add_one<<<blocks, threads, 0, one>>>(data - 1);
  CHECK_HIP(cudaEventRecord(done, one));
  CHECK_HIP(cudaStreamWaitEvent(other, done));
  add_one<<<blocks, threads, 0, other>>>(data - 1);
  while (cudaStreamQuery(other) == cudaErrorNotReady) {
  }
  add_one<<<blocks, threads, 0, blocking>>>(data - 1);
  add_one<<<blocks, threads>>>(data - 1);

  // The other half is another stream's, which frees its own memory before that is used.
  int* own;
  add_one<<<blocks, threads, 0, one>>>(data + count - 1);
  CHECK_HIP(cudaMallocAsync(&own, count * sizeof(int), one));
  CHECK_HIP(cudaMemsetAsync(own, 0, count * sizeof(int), one));
  add_one<<<blocks, threads, 0, one>>>(own - 1);
  CHECK_HIP(cudaFreeAsync(own, one));
}

// Streams are no longer compared after this, so it comes last.
static void ordered_by_a_value() {
  cudaStream_t writer, waiter;
  CHECK_HIP(cudaStreamCreateWithFlags(&writer, cudaStreamNonBlocking));
  CHECK_HIP(cudaStreamCreateWithFlags(&waiter, cudaStreamNonBlocking));
  const auto flag = reinterpret_cast<CUdeviceptr>(data + count);
  CHECK_HIP(cuMemsetD32(flag, 0, 1));
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_HIP(cuStreamWaitValue32(waiter, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
  add_one<<<blocks, threads, 0, waiter>>>(data - 1);
  add_one<<<blocks, threads, 0, writer>>>(data - 1);
  CHECK_HIP(cuStreamWriteValue32(writer, flag, 1, 0));
}

static void all_kernels() {
  char* fresh;
  void* arguments[] = {&data};
  CHECK_HIP(cudaMalloc(&data, 2 * count * sizeof(int)));
  CHECK_HIP(cudaMalloc(&fresh, count + 2 * threads * sizeof(Padded)));
  CHECK_EQ(first_after([] { last_block_sums<<<blocks, threads>>>(data); }), 36);
  CHECK_EQ(first_after([] { locked<<<blocks, threads>>>(data); }), count);
  CHECK_EQ(first_after([&] {
             CHECK_HIP(cudaLaunchCooperativeKernel((void*)over_the_grid, blocks, threads, arguments, 0, 0));
           }),
           3);
  CHECK_EQ(first_after([] { retried<<<blocks, threads>>>(data); }), 2 * count);
  CHECK_EQ(first_after([] { same_value<<<blocks, threads>>>(data); }), 7);
  CHECK_EQ(first_after([] { in_warps<<<1, threads>>>(data); }), 4 * 19);
  CHECK_EQ(first_after([] { ragged<<<1, threads>>>(data, 10); }), 135);
  CHECK_EQ(first_after([] { returns_early<<<blocks, threads>>>(data, 70); }), 69);
  CHECK_EQ(first_after([] { speculated<<<1, threads>>>(data, 0); }), threads + 4);
  CHECK_EQ(first_after([=] {
             fill_padded<<<1, threads>>>(reinterpret_cast<Padded*>(fresh + count));
             copy_padded<<<1, threads>>>(reinterpret_cast<Padded*>(fresh + count));
             write_bytes<<<blocks, threads>>>(fresh);
             sum_bytes<<<blocks, threads>>>(fresh, data);
           }),
           count);
  CHECK_EQ(first_after(in_ordered_streams), 4);
  // So many launches with barriers use up the checker's ticks more than once.
  CHECK_EQ(first_after([] {
             for (int round = 0; round < 1200; round++) rotate<<<256, 2>>>(data);
           }),
           1200);
  CHECK_EQ(first_after([] { returns_between<<<1, threads>>>(data, 9); }), 5);
  CHECK_EQ(first_after([] { meets_from_both_sides<<<1, threads>>>(data); }), 7);
  CHECK_EQ(first_after(ordered_by_a_value), 2);
  CHECK_HIP(cudaFree(fresh));
}

int main(int words, char** arguments) {
  if (words > 1) {
    // An exit handler that is older than the runtime's start still frees in time.
    atexit([] { CHECK_HIP(cudaFree(data)); });
    all_kernels();
    return 0;
  }
  const Outcome outcome = run_checked({arguments[0], "inside"});
  outcome.expect("rosehip check: no errors, no warnings\n");
  CHECK_EQ(outcome.status, 0);
}
