// Device memory that starts with given values, or zeros, and that a test reads back.
#pragma once

#include "check.h"
#include <hip/hip_runtime.h>

#include <vector>

template <class T> class Buffer {
public:
  explicit Buffer(const std::vector<T>& values) : count(values.size()) {
    CHECK_HIP(hipMalloc(&data, count * sizeof(T)));
    CHECK_HIP(hipMemcpy(data, values.data(), count * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit Buffer(size_t size) : Buffer(std::vector<T>(size)) {}
  Buffer(const Buffer&) = delete;
  ~Buffer() { CHECK_HIP(hipFree(data)); }

  std::vector<T> read() const {
    CHECK_HIP(hipGetLastError());
    std::vector<T> values(count);
    CHECK_HIP(hipMemcpy(values.data(), data, count * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

  T* data;
  size_t count;
};
