// Eight threads allocate, copy, launch and order work at random, and check every value against a model.
// Usage: stress [seconds [seed]]. It prints how many operations ran.
// FLAGS: -pthread
// RUN: 2
// RUN: [intel] ROSEHIP_MEMORY=buffers 1
// RUN: [opencl] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm 1
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=usm 1

#include "check.h"
#include <algorithm>
#include <atomic>
#include <chrono>
#include <hip/hip_runtime.h>
#include <numeric>
#include <random>
#include <thread>
#include <utility>
#include <vector>

constexpr unsigned kThreads = 8, kBlock = 64, kMostBuffers = 12, kMostStreams = 3;

__global__ void scale(unsigned* values, unsigned count, unsigned factor, unsigned amount) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = values[i] * factor + amount;
}

struct Pair {
  unsigned *to, *from, count;
};

__global__ void accumulate(Pair pair) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pair.count) pair.to[i] += pair.from[i];
}

enum Kind { kDevice, kPooled, kPinned, kManaged, kKinds };

struct Buffer {
  Kind kind;
  unsigned* memory;
  std::vector<unsigned> model;
  // The stream of its latest operation.
  hipStream_t stream;

  size_t bytes() const { return model.size() * sizeof(unsigned); }
};

class Worker {
public:
  Worker(unsigned seed, std::vector<hipStream_t> shared)
      : seed(seed), random(seed), streams(shared), first_own(shared.size()) {
    CHECK_HIP(hipEventCreateWithFlags(&event, seed % 2 ? hipEventDisableTiming : hipEventDefault));
  }

  void step() {
    steps++;
    if (buffers.size() < 2) return allocate();
    std::swap(buffers.back(), buffers[below(buffers.size())]);
    Buffer &buffer = buffers.back(), &other = buffers[below(buffers.size() - 1)];
    switch (below(16)) {
    case 0: return buffers.size() < kMostBuffers ? allocate() : release();
    case 1: return below(2) ? allocate_stream() : release();
    case 2: return fill(buffer);
    case 3: return upload(buffer);
    case 4:
    case 5: return copy(buffer, other);
    case 6:
    case 7: return launch_accumulate(buffer, other);
    case 8:
    case 9: return check(buffer);
    case 10: return call_host(buffer);
    case 11: return below(16) ? poll(buffer) : synchronize_device();
    default: return launch_scale(buffer);
    }
  }

  unsigned long finish() {
    while (!buffers.empty()) release();
    while (streams.size() > first_own) destroy_stream();
    CHECK_HIP(hipEventDestroy(event));
    return steps;
  }

private:
  unsigned below(size_t limit) { return random() % limit; }
  hipStream_t any_stream() { return streams[below(streams.size())]; }
  static unsigned blocks(size_t count) { return (count + kBlock - 1) / kBlock; }

  static void synchronize_device() { CHECK_HIP(hipDeviceSynchronize()); }

  // Orders later work on `stream` after the buffer's earlier work, in one way or another.
  hipStream_t move(Buffer& buffer, hipStream_t stream) {
    hipStream_t earlier = std::exchange(buffer.stream, stream);
    if (earlier == stream) return stream;
    if (below(8) == 0) {
      CHECK_HIP(hipStreamSynchronize(earlier));
      return stream;
    }
    hipEvent_t order = event;
    if (below(2)) CHECK_HIP(hipEventCreate(&order));
    CHECK_HIP(hipEventRecord(order, earlier));
    CHECK_HIP(below(8) ? hipStreamWaitEvent(stream, order) : hipEventSynchronize(order));
    if (order != event) CHECK_HIP(hipEventDestroy(order));
    return stream;
  }

  hipStream_t use(Buffer& buffer) { return move(buffer, below(3) ? buffer.stream : any_stream()); }

  void allocate() {
    Buffer buffer = {Kind(below(kKinds)), nullptr, std::vector<unsigned>(1 + below(2 << below(18))),
                     any_stream()};
    switch (buffer.kind) {
    case kDevice: CHECK_HIP(hipMalloc(&buffer.memory, buffer.bytes())); break;
    case kPooled: CHECK_HIP(hipMallocAsync(&buffer.memory, buffer.bytes(), buffer.stream)); break;
    case kPinned: CHECK_HIP(hipHostMalloc(&buffer.memory, buffer.bytes())); break;
    default: CHECK_HIP(hipMallocManaged(&buffer.memory, buffer.bytes()));
    }
    CHECK_HIP(hipMemsetAsync(buffer.memory, 0, buffer.bytes(), buffer.stream));
    buffers.push_back(std::move(buffer));
  }

  // Memory is freed with a kernel still queued on it, which must not harm its next owner.
  void release() {
    Buffer& buffer = buffers.back();
    check(buffer);
    launch_scale(buffer);
    switch (buffer.kind) {
    case kPooled: CHECK_HIP(hipFreeAsync(buffer.memory, buffer.stream)); break;
    case kPinned: CHECK_HIP(hipHostFree(buffer.memory)); break;
    default: CHECK_HIP(hipFree(buffer.memory));
    }
    buffers.pop_back();
  }

  void allocate_stream() {
    if (streams.size() == first_own + kMostStreams) destroy_stream();
    CHECK_HIP(hipStreamCreateWithFlags(&streams.emplace_back(),
                                       below(2) ? hipStreamNonBlocking : hipStreamDefault));
  }

  // The stream may still have work.
  void destroy_stream() {
    hipStream_t oldest = streams[first_own];
    streams.erase(streams.begin() + first_own);
    for (Buffer& buffer : buffers)
      if (buffer.stream == oldest) move(buffer, any_stream());
    CHECK_HIP(hipStreamDestroy(oldest));
  }

  void fill(Buffer& buffer) {
    unsigned start = below(buffer.model.size()), count = 1 + below(buffer.model.size() - start),
             value = random();
    CHECK_HIP(hipMemsetD32Async(buffer.memory + start, value, count, use(buffer)));
    std::fill_n(buffer.model.begin() + start, count, value);
  }

  // Pageable memory may change as soon as the call returns.
  void upload(Buffer& buffer) {
    std::iota(buffer.model.begin(), buffer.model.end(), random());
    std::vector<unsigned> source = buffer.model;
    CHECK_HIP(hipMemcpyAsync(buffer.memory, source.data(), buffer.bytes(), hipMemcpyDefault, use(buffer)));
    std::fill_n(static_cast<volatile unsigned*>(source.data()), source.size(), 0);
  }

  void copy(Buffer& to, Buffer& from) {
    unsigned count = 1 + below(std::min(to.model.size(), from.model.size())),
             start = below(to.model.size() - count + 1);
    CHECK_HIP(hipMemcpyAsync(to.memory + start, from.memory, count * sizeof(unsigned), hipMemcpyDefault,
                             move(from, use(to))));
    std::copy_n(from.model.begin(), count, to.model.begin() + start);
  }

  void launch_scale(Buffer& buffer) {
    unsigned factor = random() | 1, amount = random();
    scale<<<blocks(buffer.model.size()), kBlock, 0, use(buffer)>>>(buffer.memory, buffer.model.size(), factor,
                                                                   amount);
    CHECK_HIP(hipGetLastError());
    for (unsigned& value : buffer.model) value = value * factor + amount;
  }

  void launch_accumulate(Buffer& to, Buffer& from) {
    unsigned count = std::min(to.model.size(), from.model.size());
    accumulate<<<blocks(count), kBlock, 0, move(from, use(to))>>>({to.memory, from.memory, count});
    CHECK_HIP(hipGetLastError());
    for (unsigned i = 0; i < count; i++) to.model[i] += from.model[i];
  }

  void call_host(Buffer& buffer) {
    if (buffer.kind != kPinned) return;
    CHECK_HIP(hipLaunchHostFunc(
        use(buffer), [](void* word) { *static_cast<unsigned*>(word) ^= 0x55; }, buffer.memory));
    buffer.model[0] ^= 0x55;
  }

  void poll(Buffer& buffer) {
    CHECK_HIP(hipEventRecord(event, buffer.stream));
    for (hipError_t status : {hipStreamQuery(buffer.stream), hipEventQuery(event)})
      CHECK(status == hipSuccess || status == hipErrorNotReady);
  }

  void check(Buffer& buffer) {
    std::vector<unsigned> copied;
    const unsigned* found = buffer.memory;
    if (buffer.kind < kPinned || below(2)) {
      copied.resize(buffer.model.size());
      found = copied.data();
      CHECK_HIP(hipMemcpyAsync(copied.data(), buffer.memory, buffer.bytes(), hipMemcpyDefault, use(buffer)));
    }
    CHECK_HIP(hipStreamSynchronize(buffer.stream));
    size_t i = std::mismatch(buffer.model.begin(), buffer.model.end(), found).first - buffer.model.begin();
    if (i < buffer.model.size())
      CHECK_FAIL("seed %u, step %lu: word %zu of %zu in memory of kind %d is %u, not %u", seed, steps, i,
                 buffer.model.size(), buffer.kind, found[i], buffer.model[i]);
  }

  unsigned seed;
  std::mt19937 random;
  // Those of all threads, then this thread's own.
  std::vector<hipStream_t> streams;
  size_t first_own;
  hipEvent_t event;
  std::vector<Buffer> buffers;
  unsigned long steps = 0;
};

int main(int count, char** arguments) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::duration<double> duration(count > 1 ? atof(arguments[1]) : 2);
  const unsigned seed = count > 2 ? atoi(arguments[2]) : 1;
  std::vector<hipStream_t> shared = {nullptr, hipStreamPerThread};
  for (unsigned flags : {hipStreamDefault, hipStreamNonBlocking})
    CHECK_HIP(hipStreamCreateWithFlags(&shared.emplace_back(), flags));

  std::atomic<unsigned long> steps = 0;
  std::vector<std::thread> threads;
  for (unsigned thread = 0; thread < kThreads; thread++)
    threads.emplace_back([&, thread] {
      Worker worker(seed * kThreads + thread, shared);
      // The clock starts once the kernels are built.
      for (int i = 0; i < 100; i++) worker.step();
      for (auto start = Clock::now(); Clock::now() - start < duration;) worker.step();
      steps += worker.finish();
    });
  for (std::thread& thread : threads) thread.join();
  printf("%lu operations\n", steps.load());
}
