// A graph of short kernels gives the same bits before and after some of them are fused, and those whose
// threads read each other's elements are left apart.
// ENV: ROSEHIP_DUMP=${TMPDIR}/built
#include "support.h"
#include <filesystem>

constexpr int kThreads = 128, kBlocks = 8, kSize = kThreads * kBlocks - 5, kRoom = kSize + 8;

struct Terms {
  char unused;
  double sum;
};

static __device__ int element() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void multiply(float* __restrict__ to, const float* __restrict__ from, float factor, int size) {
  if (element() < size) to[element()] = from[element()] * factor;
}

// Fused, this sum and the product before it could be taken for one operation that rounds once.
__global__ void add(float* values, Terms terms, int size) {
  if (element() >= size) return;
  values[element()] += float(terms.sum);
}

__global__ void mirror(float* to, const float* from, int size) {
  if (element() < size) to[element()] = from[size - 1 - element()];
}

__global__ void add_pairs(float* to, const float2* from, int size) {
  if (element() < size / 2) to[element()] += from[element()].y;
}

static int fused_kernels() {
  int count = 0;
  for (auto& file : std::filesystem::directory_iterator(getenv("ROSEHIP_DUMP")))
    count += file.path().filename().string().find("_fused") != std::string::npos;
  return count;
}

struct Arrays {
  float *a = new_zeroed<float>(kRoom), *b = new_zeroed<float>(kRoom), *c = new_zeroed<float>(kRoom);

  // Four groups: each of the later three starts with a kernel that reads what another thread has just
  // written.
  void step(hipStream_t stream) {
    const auto run = [&](auto kernel, auto... arguments) {
      kernel<<<kBlocks, kThreads, 0, stream>>>(arguments...);
    };
    for (int round = 0; round < 5; round++) {
      run(multiply, b, a, 0.37f + round, kSize), run(add, b, Terms{0, 0.1 * round}, kSize - round);
      run(multiply, a, b, 0.3f, kSize), run(add, a, Terms{0, 1.7}, kSize);
    }
    run(mirror, c, a, kSize), run(add, c, Terms{0, 0.25}, 300);
    run(multiply, b, c + 1, 0.5f, 600), run(add, b, Terms{0, 1}, 77);
    run(add_pairs, a, (float2*)b, kSize), run(multiply, c, a, 0.01f, kSize), run(multiply, a, c, 3.f, kSize);
  }
};

int main() {
  const hipStream_t stream = new_stream();
  Arrays plain, replayed;
  hipGraph_t graph;
  hipGraphExec_t executable;
  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  replayed.step(stream);
  CHECK_HIP(hipStreamEndCapture(stream, &graph));
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));

  std::vector<float> start(kSize);
  const auto compare = [&](int round) {
    for (int index = 0; index < kSize; index++) start[index] = 1.f / (index + round + 3);
    for (Arrays* arrays : {&plain, &replayed})
      CHECK_HIP(hipMemcpy(arrays->a, start.data(), kSize * sizeof(float), hipMemcpyHostToDevice));
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipGraphLaunch(executable, stream));
    plain.step(stream);
    for (auto array : {&Arrays::a, &Arrays::b, &Arrays::c})
      CHECK(fetch_all(plain.*array, kSize) == fetch_all(replayed.*array, kSize));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  int round = 0;
  do compare(round++);
  while (fused_kernels() < 4);
  for (int end = round + 50; round < end;) compare(round++);
}
