// When kernels' output appears: at every kind of wait, in the order of the streams, and at exit.
// STDOUT: kernel 1
// STDOUT: after an event
// STDOUT: kernel 2
// STDOUT: in a host function
// STDOUT: kernel 3
// STDOUT: after a copy
// STDOUT: kernel 4
// STDOUT: after a query
// STDOUT: kernel 5
// STDOUT: before a later launch
// STDOUT: kernel 6
// STDOUT: kernel 7
// STDOUT: after a wait for a follower
// STDOUT: kernel 8
// STDOUT: kernel 9
// STDOUT: kernel 10
// STDOUT: kernel 11
// STDOUT: kernel 12
// STDOUT: kernel 13
// STDOUT: kernel 14
// RUN:
// RUN: [intel] ROSEHIP_MEMORY=buffers
#include "support.h"
#include <fstream>
#include <unistd.h>

__global__ void say(int number) {
  if (number) printf("kernel %d\n", number);
}

static hipStream_t stream;

static void across_launches_and_streams() {
  hipStream_t second = new_stream(hipStreamNonBlocking), third = new_stream(hipStreamNonBlocking);
  hipEvent_t event = new_event();
  say<<<1, 1, 0, stream>>>(5);
  CHECK_HIP(hipEventRecord(event, stream));
  say<<<1, 1, 0, stream>>>(0);
  CHECK_HIP(hipEventSynchronize(event));
  puts("before a later launch");

  say<<<1, 1, 0, stream>>>(6);
  CHECK_HIP(hipEventRecord(event, stream));
  CHECK_HIP(hipStreamWaitEvent(second, event));
  CHECK_HIP(hipEventRecord(event, second));
  CHECK_HIP(hipStreamWaitEvent(third, event));
  say<<<1, 1, 0, third>>>(7);
  CHECK_HIP(hipStreamSynchronize(third));
  puts("after a wait for a follower");

  for (int number = 8; number < 12; number++) say<<<1, 1, 0, number % 2 ? stream : 0>>>(number);
  CHECK_HIP(hipDeviceSynchronize());
}

static long mapped_mebibytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize() >> 20;
}

// A buffer for each of these launches would take gigabytes.
static void long_queue() {
  hipEvent_t event = new_event();
  Gate gate(stream);
  long before = mapped_mebibytes();
  for (int round = 0; round < 200; round++) {
    say<<<1, 1, 0, stream>>>(0);
    CHECK_HIP(hipEventRecord(event, stream));
    CHECK_HIP(hipLaunchHostFunc(stream, [](void*) {}, nullptr));
  }
  CHECK(mapped_mebibytes() - before < 1024);
}

int main() {
  atexit([] { say<<<1, 1, 0, stream>>>(14); });
  stream = new_stream();
  hipEvent_t event = new_event();
  int* memory = new_zeroed<int>();
  say<<<1, 1, 0, stream>>>(1);
  CHECK_HIP(hipEventRecord(event, stream));
  CHECK_HIP(hipEventSynchronize(event));
  puts("after an event");
  say<<<1, 1, 0, stream>>>(2);
  CHECK_HIP(hipLaunchHostFunc(stream, [](void*) { puts("in a host function"); }, nullptr));
  say<<<1, 1, 0, stream>>>(3);
  fetch(memory);
  puts("after a copy");
  say<<<1, 1, 0, stream>>>(4);
  while (hipStreamQuery(stream) == hipErrorNotReady) std::this_thread::yield();
  puts("after a query");
  across_launches_and_streams();
  long_queue();
  say<<<1, 1, 0, stream>>>(12);
  CHECK_HIP(hipLaunchHostFunc(stream, [](void*) { usleep(20000); }, nullptr));
  say<<<1, 1, 0, stream>>>(13);
}
