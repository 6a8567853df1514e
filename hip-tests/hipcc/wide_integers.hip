// Every operation on integers of unusual widths, __int128 among them, gives what it does on the host.
// OPT: -O0 -O2
// DEVICES: once
#include "buffer.h"

#include <random>

using u128 = unsigned __int128;
constexpr int results = 32, pairs = 256;

#define OVERFLOW(operation, T, x, y)                                                                         \
  {                                                                                                          \
    T result;                                                                                                \
    const bool overflows = __builtin_##operation##_overflow(x, y, &result);                                  \
    *out++ = u128(result) * 3 + overflows;                                                                   \
  }

template <class S, class U, int bits> __host__ __device__ void compute(u128 left, u128 right, u128* out) {
  const U a = U(left), b = U(right), shift = U(unsigned(right) % bits);
  const S x = S(left), y = S(right), divisor = y == 0 || y == -1 ? S(3) : y;
  *out++ = U(a * b + a - b), *out++ = U(a / U(divisor)), *out++ = U(a % U(divisor));
  *out++ = S(x / divisor), *out++ = S(x % divisor), *out++ = S(x / S(4));
  *out++ = U(a << shift), *out++ = U(a >> shift), *out++ = S(x >> shift);
  *out++ = (a <= b) | (a > b) << 1 | (x >= y) << 2 | (x < y) << 3 | (x == y) << 4;
  *out++ = a < b ? a : b, *out++ = x > y ? x : y, *out++ = __builtin_elementwise_abs(S(x | 1));
  *out++ = __builtin_clzg(a, bits) | __builtin_ctzg(a, bits) << 8 | __builtin_popcountg(a) << 16;
  *out++ = __builtin_elementwise_bitreverse(a);
  *out++ = __builtin_elementwise_fshl(a, b, U(a ^ b)), *out++ = __builtin_elementwise_fshr(a, b, b);
  *out++ = __builtin_elementwise_add_sat(a, b), *out++ = __builtin_elementwise_sub_sat(a, b);
  *out++ = __builtin_elementwise_add_sat(x, y), *out++ = __builtin_elementwise_sub_sat(x, y);
  OVERFLOW(add, U, a, b) OVERFLOW(sub, U, a, b) OVERFLOW(mul, U, a, b);
  OVERFLOW(add, S, x, y) OVERFLOW(sub, S, x, y) OVERFLOW(mul, S, x, y);
  *out++ = __builtin_bit_cast(unsigned long, double(a)), *out++ = __builtin_bit_cast(unsigned, float(x));
  *out++ = S(double(x) * 0.75), *out++ = U(float(a >> 1) * 1.5f);
  switch (x) {
  case -1: *out = 5; break;
  case 2: *out = a; break;
  case 3: out[-1] = 9; break;
  default: *out = 1;
  }
}

template <class S, class U, int bits> __global__ void compute_all(const u128* in, u128* out) {
  compute<S, U, bits>(in[2 * threadIdx.x], in[2 * threadIdx.x + 1], out + results * threadIdx.x);
}

template <int bits, class S = _BitInt(bits), class U = unsigned _BitInt(bits)> void check_width() {
  std::mt19937_64 random(bits);
  std::vector<u128> in(2 * pairs), expected(results * pairs);
  for (u128& number : in) {
    number = (u128(random()) << 64 | random()) >> (128 - bits) >> random() % bits;
    number = random() % 4 == 0 ? ~number : random() % 8 == 0 ? u128(1) << (bits - 1) : number;
  }
  Buffer<u128> operands(in), out(expected.size());
  compute_all<S, U, bits><<<1, pairs>>>(operands.data, out.data);
  const auto found = out.read();
  for (int pair = 0; pair < pairs; ++pair)
    compute<S, U, bits>(in[2 * pair], in[2 * pair + 1], &expected[results * pair]);
  for (int at = 0; at < results * pairs; ++at)
    if (found[at] != expected[at])
      CHECK_FAIL("%d bits: result %d of pair %d", bits, at % results, at / results);
}

struct Tagged {
  char tag;
  __int128 value;
};

__device__ Tagged initial = {1, -(__int128(5) << 70)};

__global__ void pass(char small, __int128 wide, Tagged tagged, __int128* out) {
  *out = small + wide + tagged.value + initial.value;
}

int main() {
  check_width<24>();
  check_width<40>();
  check_width<65>();
  check_width<128, __int128, u128>();

  Buffer<__int128> out(1);
  pass<<<1, 1>>>(3, __int128(1) << 100, Tagged{2, __int128(6) << 70}, out.data);
  CHECK(out.read()[0] == 3 + (__int128(1) << 100) + (__int128(1) << 70));
}
