// Debian's rocPRIM as it comes, whose warp functions are AMD's built-ins.
// DEVICES: once
// NEEDS: rocprim
// FLAGS: -isystem ${TEST_ROCPRIM}/include
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

#include <algorithm>
#include <numeric>
#include <random>

#include "buffer.h"

// Each call first asks how much scratch memory it needs.
template <class Call> void with_scratch(Call call) {
  size_t bytes;
  CHECK_HIP(call(nullptr, bytes));
  Buffer<char> scratch(bytes);
  CHECK_HIP(call(scratch.data, bytes));
}

int main() {
  std::mt19937 random(1);
  std::vector<unsigned> numbers(50000), sums(numbers.size());
  for (unsigned& number : numbers) number = random();
  Buffer<unsigned> in(numbers), out(numbers.size());

  with_scratch([&](void* scratch, size_t& bytes) {
    return rocprim::inclusive_scan(scratch, bytes, in.data, out.data, in.count);
  });
  std::partial_sum(numbers.begin(), numbers.end(), sums.begin());
  CHECK(out.read() == sums);

  with_scratch([&](void* scratch, size_t& bytes) {
    return rocprim::radix_sort_keys(scratch, bytes, in.data, out.data, in.count);
  });
  std::sort(numbers.begin(), numbers.end());
  CHECK(out.read() == numbers);
}
