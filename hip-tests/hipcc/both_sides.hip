// Ordinary code for host and device alike, under a distribution's hardening macros.
// FLAGS: -std=c++20 -D_GLIBCXX_ASSERTIONS -D_FORTIFY_SOURCE=3
// STDERR-HAS: Assertion `__n < this->size()` failed
// DEVICES: once
#include "parts/result.h"

#include <atomic>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

template <class T> __host__ __device__ T limited(T value, T low, T high) {
  return max(low, min(value, high));
}

__host__ __device__ int overloads(int three) {
  const bool extremes = limited(three, 4, 9) == 4 && limited(9u, 0u, unsigned(three)) == 3 &&
                        limited(0.5f * three, 0.f, 1.f) == 1 && limited<long long>(three, 0, 9) == 3 &&
                        min(2.5, float(three)) == 2.5;
  return extremes && pow(2.f, three) == 8 && abs(-1.5 * three) == 4.5 && sqrt(three * 3) == 3 &&
         !isnan(three);
}

__global__ void run_overloads(int* out, int three) { *out = overloads(three); }

__global__ void use_library(int* out, std::array<int, 4> values, int index) {
  const std::optional<int> maybe = values[index];
  const std::variant<int, float> either = values.at(index - 1);
  memcpy(out, &std::span(values)[index - 2], sizeof *out);
  *out += std::clamp(*maybe, index, 25) + maybe.value() + std::get<int>(either);
  *out += std::string_view("abc", 3).substr(index).front() == 'c';
}

// Its loop carries the result of a compare-and-swap, whose type is a pair in LLVM.
__global__ void add_by_retrying(int* out) {
  *out = 5;
  int seen = 0, old = atomicCAS(out, seen, seen + 2);
  while (old != seen) {
    seen = old;
    old = atomicCAS(out, seen, seen + 2);
  }
}

// Device code cannot use the `long double`, but finds the other fields where the host puts them.
struct Record {
  char first;
  long double precise;
  int last;
};

__global__ void read_last(int* out, Record record, long double, int after) {
  *out = record.last + after + int(sizeof(Record) + sizeof(long double));
}

int main() {
  // A lambda is for both sides too, though no kernel calls it.
  std::atomic<int> least;
  [&] { least = min(overloads(3), 2); }();
  CHECK_EQ(least, 1);
  CHECK(result_of(run_overloads, 3));
  const std::array values{10, 20, 30, 40};
  CHECK_EQ(result_of(use_library, values, 2), values.at(0) + 25 + 30 + 20 + 1);
  CHECK_EQ(result_of(add_by_retrying), 7);
  CHECK_EQ(result_of(read_last, Record{1, 2, 300}, 4, 5000), 5300 + sizeof(Record) + sizeof(long double));

  use_library<<<1, 1>>>(nullptr, values, 4);
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorAssert);
}
