// hipCUB's and rocThrust's names, with HIP's own streams and errors. The program is built for waves of 64.
// DEVICES: once
// FLAGS: --offload-arch=gfx90a -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_HIP
#include <hipcub/block/block_scan.hpp>
#include <thrust/execution_policy.h>
#include <thrust/sequence.h>
#include <thrust/system/hip/detail/util.h>

#include "buffer.h"
#include "check.h"

// Programs that came from CUDA keep their names so.
namespace cub = hipcub;

constexpr int threads = 128;

__global__ void __launch_bounds__(threads) scan(int* values) {
  using Scan = cub::BlockScan<int, threads, hipcub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveScan(values[threadIdx.x], values[threadIdx.x], hipcub::Sum());
}

int main() {
  using namespace hipcub;
  CHECK_EQ(max(1, threads), float(hip_bfloat16(threads)));
  hipStream_t stream;
  CHECK_HIP(hipStreamCreate(&stream));
  Buffer<int> values(threads), most(1);
  thrust::sequence(thrust::hip::par.on(stream), values.data, values.data + threads, 1);
  scan<<<1, threads, 0, stream>>>(values.data);

  size_t bytes;
  const hipError_t status =
      hipcub::DeviceReduce::Max(nullptr, bytes, values.data, most.data, threads, stream);
  CHECK_HIP(status);
  Buffer<char> scratch(bytes);
  CHECK_HIP(hipcub::DeviceReduce::Max(scratch.data, bytes, values.data, most.data, threads, stream));

  const std::vector<int> sums = values.read();
  for (int i = 0; i < threads; ++i) CHECK_EQ(sums[i], (i + 1) * (i + 2) / 2);
  CHECK_EQ(most.read()[0], sums.back());
}
