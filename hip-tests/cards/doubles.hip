// Arithmetic on doubles gives the host's results bit for bit, whether the device has them or not.
// DEVICES: intel arc-a rusticl
// FLAGS: -ffp-contract=off
#include "buffer.h"
#include <cmath>
#include <cstring>
#include <random>

using u64 = unsigned long long;
constexpr int kCases = 1 << 18, kResults = 24;

__host__ __device__ static u64 bits(double x) { return x != x ? ~0ull : __builtin_bit_cast(u64, x); }

template <class Integer> __host__ __device__ static u64 saturated(double x) {
#ifndef __HIP_DEVICE_COMPILE__
  if (x != x) return 0;
  if (x <= std::numeric_limits<Integer>::min()) return std::numeric_limits<Integer>::min();
  if (x >= double(std::numeric_limits<Integer>::max())) return std::numeric_limits<Integer>::max();
#endif
  return Integer(x);
}

__host__ __device__ static void calculate(const u64* in, u64* out) {
  const double x = __builtin_bit_cast(double, in[0]), y = __builtin_bit_cast(double, in[1]),
               z = __builtin_bit_cast(double, in[2]);
  const float a = __builtin_bit_cast(float, unsigned(in[0] >> 32)),
              b = __builtin_bit_cast(float, unsigned(in[1] >> 32));
  // C leaves the order of the two zeros open, and what a signalling NaN gives.
  const bool is_settled = x == x && y == y && (x != 0 || y != 0);
  const u64 results[kResults] = {
      bits(x + y),
      bits(x - y),
      bits(x * y),
      bits(x / y),
      bits(sqrt(x)),
      bits(fma(x, y, z)),
      bits(floor(x)),
      bits(ceil(x)),
      bits(trunc(x)),
      bits(rint(x)),
      is_settled ? bits(fmin(x, y)) : 0,
      is_settled ? bits(fmax(x, y)) : 0,
      bits(copysign(-x, y)),
      u64((x < y) | (x <= y) << 1 | (x == y) << 2 | (x != y) << 3),
      bits(float(x)),
      bits(a),
      bits(a / b),
      bits(sqrtf(a)),
      bits(double(in[0] >> in[1] % 64)),
      bits(double((long long)in[0] >> in[1] % 64)),
      saturated<int>(x),
      saturated<unsigned>(x),
      saturated<long long>(x),
      saturated<u64>(x),
  };
  for (int i = 0; i < kResults; i++) out[i] = results[i];
}

__global__ void calculate_all(const u64* in, u64* out) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  calculate(in + 3 * index, out + kResults * index);
}

// Runs of ones and zeros make ties and long carries, and the exponents gather at the ends and around 1.
static u64 hard_number(std::mt19937_64& random) {
  const u64 run = (~0ull >> random() % 64) ^ (~0ull >> random() % 64);
  const u64 fractions[] = {random(), random(), run, ~run, random() << random() % 64, 0};
  const u64 near = random() % 70;
  const u64 exponents[] = {random(),        1023 + near, 1023 - near, 1022 + near % 4, near,
                           2047 - near % 4, 0,           860 + near,  480 + near};
  return (random() & 1) << 63 | exponents[random() % 9] % 2048 << 52 |
         (fractions[random() % 6] & ~0ull >> 12);
}

int main() {
  std::mt19937_64 random(1);
  std::vector<u64> in(3 * kCases);
  for (u64& number : in) number = hard_number(random);
  // Sums that cancel, nearly or wholly, and squares with their neighbours.
  for (int index = 0; index < kCases; index += 4) {
    u64* one = &in[3 * index];
    const double x = __builtin_bit_cast(double, one[0]), y = __builtin_bit_cast(double, one[1]);
    one[2] = __builtin_bit_cast(u64, -x * y) + random() % 3 - 1;
    one[4] = one[3] + random() % 3 - 1;
    one[6] = __builtin_bit_cast(u64, y * y) + random() % 3 - 1;
  }
  Buffer<u64> inputs(in), outputs(kResults * kCases);
  calculate_all<<<kCases / 64, 64>>>(inputs.data, outputs.data);
  const std::vector<u64> out = outputs.read();
  for (int index = 0; index < kCases; index++) {
    u64 expected[kResults];
    const u64 *one = &in[3 * index], *found = &out[kResults * index];
    calculate(one, expected);
    for (int i = 0; i < kResults; i++)
      if (found[i] != expected[i])
        CHECK_FAIL("result %d of %016llx %016llx %016llx is %016llx, not %016llx", i, one[0], one[1], one[2],
                   found[i], expected[i]);
  }
}
