// HIP works until the process is gone, and the process keeps its status. SCENARIO chooses how it ends.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/late_library.hip -o liblate.so
// FLAGS: -L. -llate -pthread
// STATUS: 7
// STDOUT: done
// RUN: SCENARIO=static_buffer
// RUN: SCENARIO=no_kernels
// RUN: SCENARIO=first_launch_at_exit
// RUN: [cpu,intel,pocl-debian] SCENARIO=first_launch_at_exit XDG_CACHE_HOME=${TMPDIR}
// RUN: SCENARIO=first_use_at_exit
// RUN: SCENARIO=thread_local
// RUN: SCENARIO=library_destructor
// RUN: SCENARIO=work_in_flight
// RUN: SCENARIO=threads_launching
// RUN: SCENARIO=exit_from_thread
// RUN: SCENARIO=buffered_stream

#include "work.h"
#include <atomic>
#include <iostream>
#include <string_view>
#include <thread>
#include <unistd.h>

extern "C" void use_hip_in_library_destructor();

constexpr int kStatus = 7;

static bool is(std::string_view scenario) { return scenario == getenv("SCENARIO"); }

static void done() { puts("done"); }

// It is constructed before the driver loads, and before this file's kernels are registered.
static struct StaticBuffer {
  int* device = nullptr;
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;

  StaticBuffer() {
    if (!is("static_buffer")) return;
    CHECK_HIP(hipMalloc(&device, kBlock * sizeof(int)));
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_HIP(hipEventCreate(&event));
  }

  ~StaticBuffer() {
    if (!device) return;
    copy_round_trip(device, 5, stream);
    round_trip(6, stream);
    CHECK_HIP(hipEventRecord(event, stream));
    CHECK_HIP(hipStreamDestroy(stream));
    CHECK_HIP(hipEventSynchronize(event));
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipFree(device));
    CHECK_HIP(hipEventDestroy(event));
    done();
  }
} static_buffer;

struct UseOnDestruction {
  bool is_last = false;
  ~UseOnDestruction() {
    round_trip(1);
    round_trip(2, hipStreamPerThread);
    if (is_last) done();
  }
};

// The destructor is registered before any of the runtime's or the driver's on this thread.
static void use_thread_local(bool is_last) {
  thread_local UseOnDestruction object;
  object.is_last = is_last;
  round_trip(3, hipStreamPerThread);
}

static std::atomic<int> rounds;

// Returns when eight threads are hard at work, which they stay until the process ends.
static void start_workers() {
  for (int i = 0; i < 8; i++)
    std::thread([i] {
      for (;; rounds++) round_trip(i, i % 4 ? hipStreamPerThread : nullptr);
    }).detach();
  while (rounds < 50) usleep(100);
  // The workers get time to run after each later stage of the exit.
  atexit([] { usleep(2000); });
}

static void launch_and_report() {
  round_trip(4);
  done();
}

int main() {
  if (is("no_kernels")) {
    int value = 1, *device = nullptr;
    CHECK_HIP(hipMalloc(&device, sizeof value));
    CHECK_HIP(hipMemcpy(device, &value, sizeof value, hipMemcpyHostToDevice));
    CHECK_HIP(hipFree(device));
    done();
  } else if (is("first_launch_at_exit")) {
    atexit(launch_and_report);
    int* device = nullptr;
    CHECK_HIP(hipMalloc(&device, 4));
  } else if (is("first_use_at_exit")) {
    atexit(launch_and_report);
  } else if (is("thread_local")) {
    std::thread(use_thread_local, false).join();
    use_thread_local(true);
  } else if (is("library_destructor")) {
    use_hip_in_library_destructor();
  } else if (is("work_in_flight")) {
    int* device = nullptr;
    CHECK_HIP(hipMalloc(&device, 1024 * kBlock * sizeof(int)));
    for (int i = 0; i < 200; i++) add<<<1024, kBlock>>>(device, 1);
    done();
  } else if (is("threads_launching")) {
    start_workers();
    done();
  } else if (is("exit_from_thread")) {
    start_workers();
    std::thread([] { done(), exit(kStatus); }).detach();
    for (;;) round_trip(9);
  } else if (is("buffered_stream")) {
    // Only the C++ runtime's own exit handlers write this out, and they wait for those of every library.
    std::ios::sync_with_stdio(false);
    round_trip(8);
    std::cout << "done\n";
  } else {
    CHECK(is("static_buffer"));
  }
  return kStatus;
}
