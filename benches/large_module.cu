// The first result of a program with 5,000 kernels, to set beside that of overheads.cu, which has two.
#include <utility>

#include "gpu.h"
#include "measure.h"

template <int value> __global__ void store(long* out) { *out = value; }

template <int... values> auto kernels(std::integer_sequence<int, values...>) {
  return std::vector<void (*)(long*)>{store<values>...};
}

// Made before the kernels are registered, so that the time includes that.
static const struct Start {
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
} start __attribute__((init_priority(101)));

int main(int argc, char**) {
  long *word, result = 0;
  CALL(Malloc, &word, sizeof result);
  kernels(std::make_integer_sequence<int, 5000>())[42]<<<1, 1>>>(word);
  CALL(Memcpy, &result, word, sizeof result, GPU(MemcpyDeviceToHost));
  if (result != 42) require(GPU(ErrorUnknown), "the first kernel");
  row(argc > 1 ? "first result of 5,000 kernels, cold (ms)" : "first result of 5,000 kernels, warm (ms)",
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start.time).count());
}
