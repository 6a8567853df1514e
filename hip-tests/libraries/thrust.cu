// Thrust, CUB and libcu++ as they come: a sort, a scan, a reduction, a block's collectives and atomics.
// FLAGS: -I${TEST_ROOT}/cuda/include
// TIMEOUT: 180
// RUN: [cpu]
// RUN: [system] large
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "check.h"

constexpr int threads = 128;

__global__ void __launch_bounds__(threads) rank_and_total(int* values, int* total) {
  using Scan = cub::BlockScan<int, threads>;
  using Reduce = cub::BlockReduce<int, threads>;
  __shared__ Scan::TempStorage scan;
  __shared__ Reduce::TempStorage reduce;
  int& value = values[blockIdx.x * threads + threadIdx.x];
  const int most = Reduce(reduce).Reduce(value, cuda::maximum<>());
  Scan(scan).ExclusiveSum(value, value);
  if (threadIdx.x == 0)
    cuda::atomic_ref<int, cuda::thread_scope_device>(*total).fetch_add(most, cuda::memory_order_acq_rel);
}

template <class T> std::vector<T> read(const thrust::device_vector<T>& values) {
  std::vector<T> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

int main(int argc, char**) {
  std::mt19937 random(1);
  std::vector<int> numbers(400 * threads);
  for (int& number : numbers) number = int(random() % 2000001) - 1000000;

  thrust::device_vector<int> values = numbers, total(1);
  rank_and_total<<<400, threads>>>(values.data().get(), total.data().get());
  std::vector<int> expected = numbers;
  int sum_of_maxima = 0;
  for (auto block = expected.begin(); block < expected.end(); block += threads) {
    sum_of_maxima += *std::max_element(block, block + threads);
    std::exclusive_scan(block, block + threads, block, 0);
  }
  CHECK(read(values) == expected);
  CHECK_EQ(read(total)[0], sum_of_maxima);

  // Blocks pass sums of 64 bits to one another in 16 bytes, which must not tear.
  std::vector<long> wide(numbers.begin(), numbers.end());
  thrust::device_vector<long> sums = wide;
  CHECK_EQ(thrust::reduce(sums.begin(), sums.end()), std::accumulate(wide.begin(), wide.end(), 0l));
  thrust::inclusive_scan(sums.begin(), sums.end(), sums.begin());
  std::partial_sum(wide.begin(), wide.end(), wide.begin());
  CHECK(read(sums) == wide);

  // A CPU takes long to build the kernels for more keys than one block holds.
  if (argc == 1) numbers.resize(2000);
  values = numbers;
  thrust::sort(values.begin(), values.end());
  std::sort(numbers.begin(), numbers.end());
  CHECK(read(values) == numbers);
}
