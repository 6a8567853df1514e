// When kernels' output appears: at every kind of wait, and at exit.
// STDOUT: kernel 1
// STDOUT: after an event
// STDOUT: kernel 2
// STDOUT: in a host function
// STDOUT: kernel 3
// STDOUT: after a copy
// STDOUT: kernel 4
// STDOUT: after a query
// STDOUT: kernel 5
// RUN:
// RUN: [intel] ROSEHIP_MEMORY=buffers
#include "support.h"

__global__ void say(int number) { printf("kernel %d\n", number); }

int main() {
  hipStream_t stream = new_stream();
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
  say<<<1, 1, 0, stream>>>(5);
}
