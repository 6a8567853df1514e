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

// Short, and launched so wide that a thread takes several blocks. Each element is counted once in a launch.
__global__ void count(unsigned* counts, int size) {
  const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= 3 && i < size) counts[i] += blockIdx.x + 1;
}

// Goes on until a kernel and its variant have been sent to the driver, and then for long enough to build and
// try it.
template <class F> void through_trials(F round) {
  const auto built = [] {
    std::error_code none_yet;
    return std::distance(std::filesystem::directory_iterator(getenv("ROSEHIP_DUMP"), none_yet), {});
  };
  using Clock = std::chrono::steady_clock;
  const auto before = built();
  auto end = Clock::time_point::max();
  for (int number = 0; Clock::now() < end; number++) {
    if (built() > before + 1) end = std::min(end, Clock::now() + std::chrono::seconds(2));
    round(number);
  }
}

void changing_arguments() {
  Outputs<float> sums(THREADS), terms(THREADS);
  const std::vector<float> threes(THREADS, 3.f);
  CHECK_HIP(hipMemcpy(terms.data, threes.data(), THREADS * sizeof(float), hipMemcpyHostToDevice));
  const auto check = [&](bool aliased, int steps, int block, float scale) {
    accumulate<<<THREADS / block, block>>>(sums.data, aliased ? sums.data : terms.data, steps, scale);
    float sum = 1;
    for (int step = 0; step < steps; step++) sum = fmaf(aliased ? sum : 3.f, scale, sum);
    sums.expect("sums", [&](size_t) { return sum; });
  };
  through_trials([&](int round) {
    for (int launch = 0; launch < 20; launch++) check(false, STEPS, 256, 0.001f * (launch + 1));
    check(round % 3 == 0, round % 3 == 1 ? STEPS + round % 50 : STEPS, round % 3 == 2 ? 128 : 256, 0.01f);
  });
}

void wide_launch() {
  constexpr int WIDTH = 8195, ALL = 2 * WIDTH * 256, SIZE = ALL - 100;
  Outputs<unsigned> counts(ALL);
  unsigned launches = 0;
  through_trials([&](int) {
    for (int launch = 0; launch < 10; launch++, launches++) count<<<dim3(WIDTH, 2), 256>>>(counts.data, SIZE);
    CHECK_HIP(hipDeviceSynchronize());
  });
  counts.expect("counts", [&](int i) { return i >= 3 && i < SIZE ? launches * (i / 256 % WIDTH + 1) : 0; });
}

int main() {
  changing_arguments();
  wide_launch();
}
