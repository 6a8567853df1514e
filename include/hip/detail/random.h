// Random numbers, on either side. A seed gives the numbers that it gives in cuRAND.
//
// An engine has `next` for bits, `uniform` for a number in (0, 1], and `normals` for two normal ones. Those
// take a zero of the type that is wanted.
#pragma once

#include <hip/detail/base.h>
#include <hip/detail/random_jumps.h>
#include <hip/hip_runtime.h>

extern "C++" {
namespace __rosehip {

constexpr float PER_WORD = 1.f / 4294967296.f;
constexpr double PER_53_BITS = 1. / 9007199254740992., TWO_PI = 6.283185307179586;

__ROSEHIP_HD float to_unit(u32 bits) { return ::fmaf(float(bits), PER_WORD, PER_WORD / 2); }

// A uniform `double` with 53 random bits.
template <class Engine> __ROSEHIP_HD double fine_uniform(Engine& engine) {
  const u64 low = engine.next(), high = engine.next();
  return ::fma(double(low ^ high << 21), PER_53_BITS, PER_53_BITS / 2);
}

template <class Pair, class Draw> __ROSEHIP_HD Pair two(Draw draw) {
  Pair all;
  all.x = draw(), all.y = draw();
  return all;
}

template <class Four, class Draw> __ROSEHIP_HD Four four(Draw draw) {
  Four all;
  all.x = draw(), all.y = draw(), all.z = draw(), all.w = draw();
  return all;
}

// Box and Muller's transform of two uniform numbers.
__ROSEHIP_HD float2 to_normals(float2 uniform) {
  const float radius = ::sqrtf(-2 * ::logf(uniform.x)), angle = float(TWO_PI) * uniform.y;
  return make_float2(radius * ::sinf(angle), radius * ::cosf(angle));
}

__ROSEHIP_HD double2 to_normals(double2 uniform) {
  const double radius = ::sqrt(-2 * ::log(uniform.x)), angle = TWO_PI * uniform.y;
  return make_double2(radius * ::sin(angle), radius * ::cos(angle));
}

// The second of a pair of normal numbers, which waits for the next call.
struct SpareNormals {
  int has_float, has_double;
  float spare_float;

  __ROSEHIP_HD void forget() { has_float = has_double = 0, spare_float = 0; }
};

// What the engines whose `next` gives 32 even bits share.
template <class Engine> struct FromBits {
  __ROSEHIP_HD Engine& self() { return static_cast<Engine&>(*this); }
  __ROSEHIP_HD float uniform(float) { return to_unit(self().next()); }
  __ROSEHIP_HD float2 normals(float) {
    return to_normals(two<float2>([&] { return uniform(0.f); }));
  }
  __ROSEHIP_HD double2 normals(double) {
    return to_normals(two<double2>([&] { return fine_uniform(self()); }));
  }
};

// Marsaglia's xorshift over five words, plus a counter. Its subsequences lie 2^67 numbers apart.
struct Xorwow : FromBits<Xorwow> {
  u32 d, v[5];
  SpareNormals spares;
  double spare_double;

  static constexpr u32 STEP = 362437;

  __ROSEHIP_HD void start(u64 seed, u64 subsequence, u64 offset) {
    const u32 low = 1099087573u * (u32(seed) ^ 0xaad26b49u),
              high = 2591861531u * (u32(seed >> 32) ^ 0xf7dcefddu);
    d = 6615241 + low + high;
    v[0] = 123456789 + low, v[1] = 362436069 ^ low, v[2] = 521288629 + high, v[3] = 88675123 ^ high,
    v[4] = 5783321 + low;
    spares.forget(), spare_double = 0;
    skip_subsequences(subsequence);
    skip(offset);
  }

  __ROSEHIP_HD void shift() {
    const u32 oldest = v[0] ^ v[0] >> 2;
    v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4];
    v[4] ^= v[4] << 4 ^ oldest ^ oldest << 1;
  }

  __ROSEHIP_HD u32 next() { return shift(), d += STEP, v[4] + d; }

  // Shifts `count` times 2^`scale` times. A shift is linear, so a far state is a sum of some of the next 160.
  __host__ __device__ void jump(u64 count, int scale) {
    for (; count; count >>= 1, scale++) {
      if (!(count & 1)) continue;
      u32 sum[5] = {};
      for (int word = 0; word < 5; word++)
        for (u32 terms = xorshift_jump(scale, word), bit = 0; bit < 32; bit++, shift())
          for (int i = 0; i < 5; i++) sum[i] ^= v[i] & -(terms >> bit & 1);
      for (int i = 0; i < 5; i++) v[i] = sum[i];
    }
  }

  __ROSEHIP_HD void skip(u64 count) {
    for (u32 i = 0; i < count % (1 << FIRST_JUMP); i++) shift();
    jump(count >> FIRST_JUMP, FIRST_JUMP);
    d += STEP * u32(count);
  }
  __ROSEHIP_HD void skip_subsequences(u64 count) { jump(count, 67); }
  __ROSEHIP_HD void skip_sequences(u64 count) { skip_subsequences(count); }

  using FromBits::uniform;
  __ROSEHIP_HD double uniform(double) { return fine_uniform(*this); }
};

// Salmon and others' Philox4x32-10, which enciphers a counter. The upper half of that is the subsequence.
struct Philox : FromBits<Philox> {
  u64 counter[2];
  u32 output[4], key[2], used;
  SpareNormals spares;
  double spare_double;

  __ROSEHIP_HD void start(u64 seed, u64 subsequence, u64 offset) {
    counter[0] = 0, counter[1] = subsequence, key[0] = u32(seed), key[1] = u32(seed >> 32), used = 0;
    spares.forget(), spare_double = 0;
    skip(offset);
  }

  __ROSEHIP_HD void advance(u64 blocks) {
    counter[0] += blocks;
    counter[1] += counter[0] < blocks;
    u32 a = u32(counter[0]), b = u32(counter[0] >> 32), c = u32(counter[1]), d = u32(counter[1] >> 32);
    for (u32 round = 0; round < 10; round++) {
      const u64 of_a = u64(0xd2511f53) * a, of_c = u64(0xcd9e8d57) * c;
      a = u32(of_c >> 32) ^ b ^ (key[0] + round * 0x9e3779b9), b = u32(of_c);
      c = u32(of_a >> 32) ^ d ^ (key[1] + round * 0xbb67ae85), d = u32(of_a);
    }
    output[0] = a, output[1] = b, output[2] = c, output[3] = d;
  }

  __ROSEHIP_HD u32 next() {
    // An index that is not constant would keep the state out of registers.
    const u32 result = used == 0 ? output[0] : used == 1 ? output[1] : used == 2 ? output[2] : output[3];
    if (++used == 4) used = 0, advance(1);
    return result;
  }

  __ROSEHIP_HD void skip(u64 count) {
    used += count % 4;
    advance(count / 4 + used / 4);
    used %= 4;
  }
  __ROSEHIP_HD void skip_subsequences(u64 count) { counter[1] += count, advance(0); }
  __ROSEHIP_HD void skip_sequences(u64 count) { skip_subsequences(count); }

  using FromBits::uniform;
  __ROSEHIP_HD double uniform(double) { return (next() + 1.) * PER_WORD; }
};

// One of the two recurrences of MRG32k3a: its last three numbers, oldest first.
template <u32 Modulus> struct Recurrence {
  u32 x[3];

  __ROSEHIP_HD static u32 dot(const u32* row, u32 a, u32 b, u32 c) {
    return (u64(row[0]) * a % Modulus + u64(row[1]) * b % Modulus + u64(row[2]) * c % Modulus) % Modulus;
  }

  __ROSEHIP_HD u32 push(u64 sum) { return x[0] = x[1], x[1] = x[2], x[2] = sum % Modulus; }

  // Applies the matrix `count` times.
  __host__ __device__ void jump(Matrix3 matrix, u64 count) {
    for (; count; count >>= 1) {
      const Recurrence before = *this;
      const Matrix3 old = matrix;
      for (int i = 0; i < 3; i++) {
        if (count & 1) x[i] = dot(old.at[i], before.x[0], before.x[1], before.x[2]);
        for (int j = 0; j < 3; j++)
          matrix.at[i][j] = dot(old.at[i], old.at[0][j], old.at[1][j], old.at[2][j]);
      }
    }
  }
};

// L'Ecuyer's MRG32k3a. Its subsequences lie 2^76 numbers apart, and its sequences 2^127.
struct Mrg32k3a {
  static constexpr u32 FIRST = 4294967087u, SECOND = 4294944443u;

  Recurrence<FIRST> first;
  Recurrence<SECOND> second;
  SpareNormals spares;
  double spare_double;

  __ROSEHIP_HD void start(u64 seed, u64 subsequence, u64 offset) {
    const u64 low = seed ? u32(seed) ^ 0x55555555u : 1, high = seed ? u32(seed >> 32) ^ 0xaaaaaaaau : 1;
    for (int i = 0; i < 3; i++)
      first.x[i] = 12345 * (i == 1 ? high : low) % FIRST,
      second.x[i] = 12345 * (i == 1 ? low : high) % SECOND;
    spares.forget(), spare_double = 0;
    skip_subsequences(subsequence);
    skip(offset);
  }

  // From 1 to FIRST.
  __ROSEHIP_HD u32 draw() {
    const u32 a = first.push(u64(1403580) * first.x[1] + u64(810728) * (FIRST - first.x[0]));
    const u32 b = second.push(u64(527612) * second.x[2] + u64(1370589) * (SECOND - second.x[0]));
    return a > b ? a - b : a - b + FIRST;
  }

  __ROSEHIP_HD void jump(int scale, u64 count) {
    first.jump(mrg_jump(0, scale), count), second.jump(mrg_jump(1, scale), count);
  }
  __ROSEHIP_HD void skip(u64 count) { jump(0, count); }
  __ROSEHIP_HD void skip_subsequences(u64 count) { jump(76, count); }
  __ROSEHIP_HD void skip_sequences(u64 count) { jump(127, count); }

  __ROSEHIP_HD u32 next() { return u32(draw() * 1.000000048662); }
  __ROSEHIP_HD double uniform(double) { return draw() * 2.3283065498378288e-10; }
  __ROSEHIP_HD float uniform(float) { return float(uniform(0.)); }
  __ROSEHIP_HD float2 normals(float) {
    return to_normals(two<float2>([&] { return uniform(0.f); }));
  }
  __ROSEHIP_HD double2 normals(double) {
    return to_normals(two<double2>([&] { return uniform(0.); }));
  }
};

// One dimension of Sobol's sequence, in Gray-code order.
template <class Word> struct Sobol {
  static constexpr int BITS = sizeof(Word) * 8;

  Word i, x, unused, direction_vectors[BITS];

  __ROSEHIP_HD static Word point(const Word* directions, Word index) {
    Word sum = 0;
    for (Word gray = index ^ index >> 1; gray; gray >>= 1, directions++) sum ^= *directions & -(gray & 1);
    return sum;
  }

  __ROSEHIP_HD void start(const Word* directions, u64 offset) {
    for (int bit = 0; bit < BITS; bit++) direction_vectors[bit] = directions[bit];
    i = unused = 0;
    skip(offset);
  }

  __ROSEHIP_HD void skip(u64 count) { i += Word(count), x = point(direction_vectors, i); }

  __ROSEHIP_HD Word next() {
    const Word result = x;
    x ^= direction_vectors[++i ? __builtin_ctzll(i) : BITS - 1];
    return result;
  }

  __ROSEHIP_HD static float to_uniform(Word bits, float) { return to_unit(u32(bits >> (BITS - 32))); }
  __ROSEHIP_HD static double to_uniform(Word bits, double) {
    return BITS == 32 ? (bits + 1.) * PER_WORD : ::fma(double(bits >> 11), PER_53_BITS, PER_53_BITS / 2);
  }
  template <class Real> __ROSEHIP_HD Real uniform(Real zero) { return to_uniform(next(), zero); }

#ifdef __ROSEHIP_KERNELS__
  // By the inverse of the distribution, which keeps the points' even spread. The upper half mirrors the
  // lower, so that both tails are as precise.
  __ROSEHIP_D static float to_normal(Word bits, float) {
    const u32 word = u32(bits >> (BITS - 32));
    return word > 1u << 31 ? -::normcdfinvf(to_unit(~word)) : ::normcdfinvf(to_unit(word));
  }
  __ROSEHIP_D static double to_normal(Word bits, double) {
    const bool is_upper = bits > Word(1) << (BITS - 1);
    const Word lower = is_upper ? ~bits : bits;
    const double value = ::normcdfinv(BITS == 32 ? (lower + .5) * PER_WORD : to_uniform(lower, 0.));
    return is_upper ? -value : value;
  }
#endif
};

// The second of a pair is kept for the next call, if that asks for the same distribution.
enum SpareFor { FOR_NOTHING, FOR_NORMAL, FOR_LOG_NORMAL };

template <class Engine, class Real>
__ROSEHIP_HD Real take_or_draw(Engine& engine, SpareFor use, int& kept_for, Real& spare) {
  if (kept_for == use) return kept_for = FOR_NOTHING, spare;
  const auto pair = engine.normals(Real());
  return kept_for = use, spare = pair.y, pair.x;
}

template <class Engine>
__ROSEHIP_HD auto normal(Engine& engine, float, SpareFor use = FOR_NORMAL) -> decltype(engine.spares, 0.f) {
  return take_or_draw(engine, use, engine.spares.has_float, engine.spares.spare_float);
}
template <class Engine>
__ROSEHIP_HD auto normal(Engine& engine, double, SpareFor use = FOR_NORMAL) -> decltype(engine.spares, 0.) {
  return take_or_draw(engine, use, engine.spares.has_double, engine.spare_double);
}
template <class Word, class Real>
__ROSEHIP_HD Real normal(Sobol<Word>& engine, Real zero, SpareFor = FOR_NORMAL) {
  return Sobol<Word>::to_normal(engine.next(), zero);
}

template <class Four, class Engine, class Real> __ROSEHIP_HD Four four_normals(Engine& engine, Real zero) {
  const auto first = engine.normals(zero), second = engine.normals(zero);
  Four all;
  all.x = first.x, all.y = first.y, all.z = second.x, all.w = second.y;
  return all;
}

__ROSEHIP_HD float exponential(float x) { return ::expf(x); }
__ROSEHIP_HD double exponential(double x) { return ::exp(x); }

// Of a normal number, or of each in a vector.
template <class Numbers, class Real>
__ROSEHIP_HD Numbers log_normal(Numbers normals, Real mean, Real deviation) {
  struct Parts {
    Real at[sizeof(Numbers) / sizeof(Real)];
  } parts = bit_cast<Parts>(normals);
  for (Real& part : parts.at) part = exponential(mean + deviation * part);
  return bit_cast<Numbers>(parts);
}

// Knuth's product of uniform numbers for a small mean, and Hörmann's transformed rejection for a large one.
template <class Engine> __host__ __device__ unsigned poisson(Engine& engine, double lambda) {
  if (!(lambda >= 64)) {
    unsigned count = 0;
    for (float rest = ::expf(float(lambda)); (rest *= engine.uniform(0.f)) > 1;) count++;
    return count;
  }
  const double b = 0.931 + 2.53 * ::sqrt(lambda), a = 0.02483 * b - 0.059;
  const double surely_under = 0.9277 - 3.6224 / (b - 2), hat = 1.1239 + 1.1328 / (b - 3.4);
  for (;;) {
    const double u = engine.uniform(0.) - .5, v = engine.uniform(0.), edge = .5 - ::fabs(u);
    const double count = ::floor((2 * a / edge + b) * u + lambda + .43);
    if (count > 4294967295. && edge >= .07) return ~0u;
    if (edge >= .07 && v <= surely_under) return unsigned(count);
    if (!(count >= 0 && count <= 4294967295.) || (edge < .013 && v > edge)) continue;
    if (::log(v * hat / (a / (edge * edge) + b)) <= count * ::log(lambda) - lambda - ::lgamma(count + 1))
      return unsigned(count);
  }
}

} // namespace __rosehip

// cuRAND and hipRAND have these under the same names.
template <class State>
__ROSEHIP_HD auto skipahead(unsigned long long count, State* state) -> decltype(state->skip(count)) {
  state->skip(count);
}
template <class State> __ROSEHIP_HD void skipahead_subsequence(unsigned long long count, State* state) {
  state->skip_subsequences(count);
}
template <class State> __ROSEHIP_HD void skipahead_sequence(unsigned long long count, State* state) {
  state->skip_sequences(count);
}
}
