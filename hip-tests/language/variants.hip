// A hot kernel gives the same bits before, during and after its variants' trials, whatever changes between
// launches.
// ENV: ROSEHIP_DUMP=${TMPDIR}/built
#include <chrono>
#include <filesystem>

#include "parts/outputs.h"

constexpr int THREADS = 8192, STEPS = 200;

// If `sums` and `terms` are one array, each step sees the last one's result.
__global__ void accumulate(float* sums, const float* terms, int steps, float scale) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  sums[i] = 1;
  for (int step = 0; step < steps; step++) sums[i] = fmaf(terms[i], scale, sums[i]);
}

int main() {
  Outputs<float> sums(THREADS), terms(THREADS);
  const std::vector<float> threes(THREADS, 3.f);
  CHECK_HIP(hipMemcpy(terms.data, threes.data(), THREADS * sizeof(float), hipMemcpyHostToDevice));
  const auto check = [&](bool aliased, int steps, int block, float scale) {
    accumulate<<<THREADS / block, block>>>(sums.data, aliased ? sums.data : terms.data, steps, scale);
    float sum = 1;
    for (int step = 0; step < steps; step++) sum = fmaf(aliased ? sum : 3.f, scale, sum);
    sums.expect("sums", [&](size_t) { return sum; });
  };

  // Goes on until a variant has been sent to the driver, and then for long enough to build and try it.
  using Clock = std::chrono::steady_clock;
  auto end = Clock::time_point::max();
  for (int round = 0; Clock::now() < end; round++) {
    if (round > 0 && std::distance(std::filesystem::directory_iterator(getenv("ROSEHIP_DUMP")), {}) > 1)
      end = std::min(end, Clock::now() + std::chrono::seconds(2));
    for (int launch = 0; launch < 20; launch++) check(false, STEPS, 256, 0.001f * (launch + 1));
    check(round % 3 == 0, round % 3 == 1 ? STEPS + round % 50 : STEPS, round % 3 == 2 ? 128 : 256, 0.01f);
  }
}
