// Every call, the very first included, works on a 64 KiB stack that moves from thread to thread.
// FLAGS: -pthread
// RUN:
// RUN: [cpu,intel] large-frame
// RUN: [cpu,intel] XDG_CACHE_HOME=${TMPDIR}

#include "work.h"
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>

constexpr size_t kStack = 64 << 10, kGuard = 16 << 20;

// A CPU driver may run this on the thread that waits for it.
template <int kWords> __global__ void use_frame(int* out, int stride) {
  volatile int frame[kWords];
  for (int i = 0; i < kWords; i += stride) frame[i] = i;
  *out = frame[3 * stride];
}

static ucontext_t scheduler, coroutine;
static bool finished, has_large_frame;

static void yield() { CHECK_EQ(swapcontext(&coroutine, &scheduler), 0); }

static void body() {
  hipDeviceProp_t properties;
  CHECK_HIP(hipGetDeviceProperties(&properties, 0));
  yield();
  hipStream_t stream;
  hipEvent_t event;
  int* managed = nullptr;
  CHECK_HIP(hipStreamCreate(&stream));
  CHECK_HIP(hipEventCreate(&event));
  CHECK_HIP(hipMallocManaged(&managed, sizeof(int)));
  yield();
  round_trip(1);
  for (int round = 1; round <= 20; round++) {
    if (has_large_frame)
      use_frame<30 << 10><<<1, 1, 0, stream>>>(managed, round);
    else
      use_frame<64><<<1, 1, 0, stream>>>(managed, round);
    CHECK_HIP(hipEventRecord(event, stream));
    if (round % 4 == 0) yield();
    CHECK_HIP(round % 2 ? hipEventSynchronize(event) : hipStreamSynchronize(stream));
    CHECK_EQ(*managed, 3 * round);
  }
  round_trip(2, hipStreamPerThread);
  yield();
  CHECK_HIP(hipStreamDestroy(stream));
  CHECK_HIP(hipFree(managed));
  CHECK_HIP(hipDeviceReset());
  finished = true;
}

int main(int count, char**) {
  has_large_frame = count > 1;
  auto* memory =
      static_cast<char*>(mmap(nullptr, kGuard + kStack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK_EQ(mprotect(memory + kGuard, kStack, PROT_READ | PROT_WRITE), 0);
  getcontext(&coroutine);
  coroutine.uc_stack = {memory + kGuard, 0, kStack};
  coroutine.uc_link = &scheduler;
  makecontext(&coroutine, body, 0);
  while (!finished) std::thread([] { CHECK_EQ(swapcontext(&scheduler, &coroutine), 0); }).join();
}
