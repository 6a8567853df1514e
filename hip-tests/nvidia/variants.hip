// The passes that only PTX gets change no result: not in the general kernel, and not in a variant.
// DEVICES: nvidia system
// ENV: ROSEHIP_DUMP=${TMPDIR}/built
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <random>
#include <thread>
#include <vector>

#include <hip/hip_runtime.h>

#include "check.h"

// The stand-in for the driver interprets kernels.
static const bool is_slow = getenv("ROSEHIP_NVIDIA_DRIVER");
static const int size = is_slow ? 128 : 1 << 20;
static std::mt19937_64 draw;

#define BOTH __host__ __device__

// Each kernel calls `step` for every index, which the host does too.
template <class Step, class T, class... Rest>
__global__ void run(T* out, const T* in, int size, Rest... rest) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = Step::step(in, i, rest...);
}

struct Quotients {
  template <class T> static BOTH T step(const T* in, int i, T divisor) {
    const T x = in[i], y = in[i + 1], all[] = {x / y, x / divisor, y / -divisor, 1 / y, std::sqrt(x)};
    // The four results that are not stored still have to be computed.
    return (all[0] == all[1]) + (all[2] == all[3]) + (all[4] == 7) == 3 ? 0 : all[i % 5];
  }
};

struct Remainders {
  template <class T> static BOTH T step(const T* in, int i, T divisor) {
    return (in[i] / divisor ^ in[i] % divisor) ^ (i / divisor ^ in[i + 1] % 4096);
  }
};

// Its loops run from none to 40 rounds, in each direction.
struct Loops {
  static BOTH unsigned step(const unsigned* in, int i, int rounds) {
    unsigned hash = 0;
    for (int k = 0; k < long(in[i] % 41) - long(in[i + 1] % 3); k++) hash = hash * 31 + in[k];
    for (int k = i % 37; k >= 0; k--) hash = hash * 31 + in[k];
    for (unsigned k = i % 7; k <= unsigned(i % 97); k += 3) hash = hash * 31 + in[k];
    for (long k = i % 53; k > 5; k -= 2) hash = hash * 31 + in[k];
    for (int k = 0; k < rounds; k++) hash = hash * 31 + in[k];
    return hash;
  }
};

struct Bytes {
  static BOTH signed char step(const signed char* in, int i) { return in[i] / 2 + in[i + 1]; }
};

// Blocks so brief that one takes the turns of several.
__global__ void reverse_blocks(unsigned* out, const unsigned* in, int) {
  __shared__ unsigned row[32];
  row[threadIdx.x] = in[blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = row[31 - threadIdx.x];
}

// Stretches of ordinary numbers, of any bits, and of numbers whose digits are nearly all alike.
template <class T> std::vector<T> operands() {
  std::vector<T> values(size + 256);
  for (size_t i = 0; i < values.size(); i++) {
    uint64_t bits = draw();
    const T ordinary = T(1 + (bits >> 11) * 0x1p-53 * (bits % 2 ? 1 : 100));
    if (i / 32 % 4 == 3) bits = bits % 2 ? bits << draw() % 64 : ~(bits >> draw() % 64);
    memcpy(&values[i], &bits, sizeof(T));
    if (i / 32 % 4 < 2)
      values[i] = i % 61 == 0 ? std::nextafter(T(4), T(0)) : i % 67 == 0 ? T(-0.0) : ordinary;
  }
  return values;
}

// Launches until a variant has been built and tried, and last with pointers that are not aligned.
template <class T, class Expected, class... Rest>
void compare(void (*kernel)(T*, const T*, int, Rest...), int block, int count, Expected expected,
             Rest... rest) {
  const std::vector<T> values = operands<T>();
  std::vector<T> found(count), wanted(count);
  T *in, *out;
  CHECK_HIP(hipMalloc(&in, (values.size() + 1) * sizeof(T)));
  CHECK_HIP(hipMalloc(&out, (count + 1) * sizeof(T)));
  for (int i = 0; i < count; i++) wanted[i] = expected(values.data(), i, rest...);
  const auto launch = [&](int skew, int times) {
    CHECK_HIP(hipMemcpy(in + skew, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
    for (int time = 0; time < times; time++) {
      CHECK_HIP(hipMemset(out + skew, 0xa5, count * sizeof(T)));
      kernel<<<(count + block - 1) / block, block>>>(out + skew, in + skew, count, rest...);
      CHECK_HIP(hipMemcpy(found.data(), out + skew, count * sizeof(T), hipMemcpyDeviceToHost));
      for (int i = 0; i < count; i++)
        if (found[i] == found[i] || wanted[i] == wanted[i])
          if (memcmp(&found[i], &wanted[i], sizeof(T))) CHECK_EQ(i, -1);
    }
  };
  const auto built = [] {
    return std::distance(std::filesystem::directory_iterator(getenv("ROSEHIP_DUMP")), {});
  };
  launch(0, 1);
  // A launch that is too short gets no variant.
  const auto before = built(), rounds = decltype(before)(is_slow ? 1000 : 20);
  for (int round = 0; built() == before && round < rounds; round++) launch(0, 10);
  std::this_thread::sleep_for(std::chrono::milliseconds(is_slow ? 300 : 800));
  launch(0, 10);
  launch(1, 1);
  CHECK_HIP(hipFree(in));
  CHECK_HIP(hipFree(out));
}

template <class Step, class T, class... Rest> void check_step(Rest... rest) {
  compare(run<Step, T, Rest...>, 64, size - 3, [](auto... all) -> T { return Step::step(all...); }, rest...);
}

int main() {
  check_step<Quotients, float>(3.3f);
  check_step<Quotients, double>(0.7);
  check_step<Remainders, int>(-7);
  check_step<Remainders, unsigned long>(1000003ul);
  check_step<Loops, unsigned>(100);
  check_step<Bytes, signed char>();
  compare(reverse_blocks, 32, size - 32, [](const unsigned* in, int i) { return in[i ^ 31]; });
}
