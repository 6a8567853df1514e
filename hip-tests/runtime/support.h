// What the runtime's tests share.
#pragma once

#include "check.h"
#include <atomic>
#include <hip/hip_runtime.h>
#include <thread>
#include <vector>

// Holds up a stream until it is opened.
class Gate {
public:
  explicit Gate(hipStream_t stream) { CHECK_HIP(hipLaunchHostFunc(stream, wait, this)); }

  ~Gate() {
    open();
    while (!passed) std::this_thread::yield();
  }

  void open() { opened = true; }

private:
  static void wait(void* data) {
    Gate* gate = (Gate*)data;
    while (!gate->opened) std::this_thread::sleep_for(std::chrono::microseconds(100));
    gate->passed = true;
  }

  std::atomic<bool> opened{false}, passed{false};
};

inline hipStream_t new_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  CHECK_HIP(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline hipEvent_t new_event(unsigned flags = hipEventDefault) {
  hipEvent_t event;
  CHECK_HIP(hipEventCreateWithFlags(&event, flags));
  return event;
}

template <class T> T* new_zeroed(size_t count = 1) {
  T* memory;
  CHECK_HIP(hipMalloc(&memory, count * sizeof(T)));
  CHECK_HIP(hipMemset(memory, 0, count * sizeof(T)));
  CHECK_HIP(hipStreamSynchronize(0));
  return memory;
}

template <class T> std::vector<T> fetch_all(const T* memory, size_t count) {
  std::vector<T> values(count);
  CHECK_HIP(hipMemcpy(values.data(), memory, count * sizeof(T), hipMemcpyDefault));
  return values;
}

template <class T> T fetch(const T* memory) { return fetch_all(memory, 1)[0]; }

inline int attribute(hipDeviceAttribute_t which, int device = 0) {
  int value;
  CHECK_HIP(hipDeviceGetAttribute(&value, which, device));
  return value;
}

// Appends a decimal digit, so that a number shows the order in which launches ran.
template <class T> __global__ void append_digit(T* number, int digit) { *number = *number * 10 + digit; }
