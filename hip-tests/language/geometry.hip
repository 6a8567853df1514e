// Every block and thread of large and three-dimensional launches sees its own place.
#include "parts/outputs.h"

__global__ void number(unsigned* out) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const unsigned index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] += index + gridDim.z;
}

int main() {
  const dim3 shapes[][2] = {
      {{300000}, {2}}, {{3, 65535}, {1}}, {{2, 1, 65535}, {1}}, {{7, 5, 3}, {4, 8, 32}}};
  for (const auto& [grid, block] : shapes) {
    Outputs<unsigned> out(size_t(grid.x) * grid.y * grid.z * block.x * block.y * block.z);
    number<<<grid, block>>>(out.device);
    out.expect("index", [depth = grid.z](size_t index) { return index + depth; });
  }
}
