// Integer and float operations give the host's bits, and a GPU's answer where the host has none.
// OPT: -O0 -O3
// FLAGS: -ffp-contract=off
#include <climits>
#include <cstring>

#include "parts/outputs.h"

#define BOTH __host__ __device__
using u64 = unsigned long long;

struct Digest {
  u64 sum = 0;
  template <class T> BOTH void operator<<(T value) {
    u64 bits = 0;
    memcpy(&bits, &value, sizeof value);
    sum = scramble(sum ^ bits);
  }
};

template <class T> BOTH void integers(Digest& digest, T x, T y) {
  const unsigned shift = unsigned(y) % (8 * sizeof(T));
  y = y == 0 || y == T(-1) ? 3 : y;
  digest << T(x / y), digest << T(x % y), digest << T(x >> shift), digest << T(u64(x) << shift);
  digest << T(u64(x) * u64(y)), digest << (x < y), digest << (long long)x, digest << float(x),
      digest << double(y);
  T result;
  digest << __builtin_add_overflow(x, y, &result), digest << __builtin_mul_overflow(x, y, &result),
      digest << result;
}

struct Fields {
  int small : 3;
  unsigned middle : 21;
  long long large : 37;
};
typedef short Shorts __attribute__((ext_vector_type(4)));

BOTH u64 whole_numbers(unsigned thread) {
  const u64 x = scramble(thread), y = scramble(x) >> thread % 64;
  Digest digest;
  integers<signed char>(digest, x, y), integers<unsigned short>(digest, x, y), integers<int>(digest, x, y);
  integers<unsigned>(digest, x, y), integers<long long>(digest, x, y), integers<u64>(digest, x, y);
  for (u64 near : {y * (x % 1000), y * (x >> 40), u64(0), u64(1) << 63})
    for (u64 step = 0; step < 3; step++)
      integers<u64>(digest, near + step - 1, y), integers<int>(digest, near + step - 1, y);
  digest << __builtin_rotateleft32(x, y), digest << __builtin_rotateright64(x, y),
      digest << __builtin_bswap64(x);
  digest << __builtin_bitreverse16(x), digest << __builtin_clzll(y | 1),
      digest << __builtin_ctz(x | 1u << 31);

  const Fields fields = {int(x), unsigned(y), (long long)x};
  digest << fields.small * fields.large + fields.middle;
  const _BitInt(24) odd = _BitInt(24)(x) / (_BitInt(24)(y) | 2) >> 2;
  digest << int(odd);
  const auto wide = (unsigned _BitInt(100))x * y + x;
  digest << u64(wide >> thread % 100);
  Shorts shorts = __builtin_bit_cast(Shorts, x).wzyx >> 3;
  shorts[thread % 4] = shorts[y % 4];
  digest << __builtin_bit_cast(u64, shorts);

  unsigned char bytes[700];
  for (unsigned i = 0; i < sizeof bytes; i++) bytes[i] = i * thread;
  __builtin_memmove(bytes + x % 50, bytes + y % 50, 600);
  __builtin_memset(bytes + 100, x, thread);
  for (unsigned i = 0; i < sizeof bytes; i += 13) digest << bytes[i];
  return digest.sum;
}

template <class T> BOTH void reals(Digest& digest, T x, T y) {
  digest << x / y, digest << std::sqrt(std::fabs(x)), digest << x * y + x, digest << std::fmod(x, y);
  digest << (x <= y), digest << float(x), digest << (long long)std::fmod(x, T(1e9));
}

// Division and square root round correctly, subnormal results included.
BOTH u64 real_numbers(unsigned thread) {
  Digest digest;
  for (u64 seed = 64 * thread; seed < 64 * thread + 64; seed++) {
    const u64 x = scramble(seed), y = scramble(x);
    reals(digest, __builtin_bit_cast(float, unsigned(x >> 32) & 0xbfffffff),
          __builtin_bit_cast(float, unsigned(y >> 34) | 0x30000000));
    reals(digest, __builtin_bit_cast(double, x & ~(1ull << 62)),
          __builtin_bit_cast(double, y >> 2 | 3ull << 60));
  }
  return digest.sum;
}

__global__ void undefined_on_the_host(long long* out, int zero, int least, float huge) {
  out[1] = least / (zero - 1) == least && least % (zero - 1) == 0;
  out[2] = int(huge) == INT_MAX && int(-huge) == INT_MIN && unsigned(-huge) == 0;
  out[3] = int(huge * huge * zero) == 0;
  out[0] = 7 / zero + 7u % zero + 7ll / zero;
}

int main() {
  CHECK_LIKE_HOST(whole_numbers);
  CHECK_LIKE_HOST(real_numbers);
  Outputs<long long> out(4);
  undefined_on_the_host<<<1, 1>>>(out.data, 0, INT_MIN, 1e30f);
  const auto results = out.read();
  for (int i = 1; i < 4; i++) CHECK_EQ(results[i] * i, i);
}
