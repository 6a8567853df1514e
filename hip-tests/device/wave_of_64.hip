// A build for AMD's data-centre cards has waves of 64 lanes.
// FLAGS: --offload-arch=gfx90a
#include "support.h"

__global__ void waves() {
  const int t = threadIdx.x, lane = t % warpSize, lanes = min(64, int(blockDim.x) - (t - lane));
  const u64 all = ~0ull >> (64 - lanes);
  EXPECT(warpSize == 64 && int(__lane_id()) == lane && __lanemask_lt() == (1ull << lane) - 1);
  EXPECT(__ballot(lane % 2) == (all & 0xaaaaaaaaaaaaaaaa) && __activemask() == all);
  EXPECT(__shfl(t, 35) == t - lane + 35 && __shfl_up(t, 33) == (lane < 33 ? t : t - 33));
  EXPECT(__shfl_xor(t, 1, 32) == (t ^ 1) && __reduce_add_sync(all, 1) == lanes);
  if (lane >= 30) EXPECT(__ballot(1) == (all & ~0ull << 30));

  __syncthreads();
  __shared__ int sums[128];
  sums[t] = 1;
  for (int distance = 1; distance < warpSize; distance *= 2)
    if (lane >= distance) sums[t] += sums[t - distance];
  EXPECT(sums[t] == lane + 1);
}

int main() {
  hipDeviceProp_t properties;
  CHECK_HIP(hipGetDeviceProperties(&properties, 0));
  CHECK_EQ(properties.warpSize, 64);
  waves<<<2, 104>>>();
  CHECK_KERNEL();
}
