// Races between a load of shared memory and another warp's later store, which the load wins on a GPU.
// DEVICES: cpu
// OPT: -O0 -O3
#include "../language/parts/outputs.h"

// Each value moves one thread on in each round, with one barrier where two are due.
__global__ void passes_on(int* out, const int* zeros, int rounds) {
  __shared__ int values[96];
  const int t = threadIdx.x;
  values[t] = t;
  __syncthreads();
  for (int round = 0; round < rounds; round++) {
    const int taken = t == 0 ? zeros[round] : values[t - 1];
    values[t] = taken;
    __syncthreads();
  }
  out[t] = values[t];
}

// Nothing keeps the next tile from replacing one that other warps still read.
__global__ void sums_tiles(int* out, int tiles, int width) {
  __shared__ int tile[16][16];
  int sum = 0;
  for (int each = 0; each < tiles; each++) {
    tile[threadIdx.y][threadIdx.x] = each * threadIdx.x;
    __syncthreads();
    for (int row = 0; row < width; row++) sum += tile[row][threadIdx.x];
  }
  out[16 * threadIdx.y + threadIdx.x] = sum;
}

// The textbook's scan, with the load and the store in one branch.
__global__ void scans(int* out) {
  __shared__ int sums[128];
  const int t = threadIdx.x;
  sums[t] = t;
  __syncthreads();
  for (int step = 1; step < int(blockDim.x); step *= 2) {
    if (t >= step) sums[t] += sums[t - step];
    __syncthreads();
  }
  out[t] = sums[t];
}

// No race: the first warp runs one barrier behind the second, so they take turns.
__global__ void takes_turns(int* out, int rounds) {
  __shared__ int values[64];
  const int t = threadIdx.x;
  values[t] = t;
  __syncthreads();
  if (t < 32) __syncthreads();
  for (int round = 0; round < rounds; round++) {
    values[t] = values[t ^ 32] + 1;
    __syncthreads();
    __syncthreads();
  }
  if (t >= 32) __syncthreads();
  out[t] = values[t];
}

int main() {
  Outputs<int> turns(64);
  takes_turns<<<1, 64>>>(turns.data, 3);
  turns.expect("turns", [](int t) { return t < 32 ? t + 6 : t - 32 + 5; });

  Outputs<int> scanned(128);
  scans<<<1, 128>>>(scanned.data);
  scanned.expect("scanned", [](int t) { return t * (t + 1) / 2; });

  Outputs<int> moved(96), sums(256), zeros(40);
  passes_on<<<1, 96>>>(moved.data, zeros.data, 40);
  moved.expect("moved", [](int t) { return t < 40 ? 0 : t - 40; });
  sums_tiles<<<1, dim3(16, 16)>>>(sums.data, 5, 16);
  sums.expect("sums", [](int t) { return 10 * 16 * (t % 16); });
}
