// The integer intrinsics, against definitions that go bit by bit.
#include "support.h"

// The positions of the set bits, lowest first.
std::vector<int> ones(u64 x) {
  std::vector<int> positions;
  for (int bit = 0; bit < 64; ++bit) {
    if (x >> bit & 1) positions.push_back(bit);
  }
  return positions;
}

u64 reversed(u64 x) {
  u64 result = 0;
  for (int bit : ones(x)) result |= 1ull << (63 - bit);
  return result;
}

u32 permuted(u64 bytes, u32 selector) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i) result |= u32(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

// x, y and z are the low halves of the three operands; `pair` is y above x.
// clang-format off
#define CASES(CASE)                                                                                          \
  CASE(__popc(x), ones(x).size())                                                                            \
  CASE(__popcll(a), ones(a).size())                                                                          \
  CASE(__clz(x), x ? 31 - ones(x).back() : 32)                                                               \
  CASE(__clzll(a), a ? 63 - ones(a).back() : 64)                                                             \
  CASE(__ffs(x), x ? ones(x)[0] + 1 : 0)                                                                     \
  CASE(__ffsll(a), a ? ones(a)[0] + 1 : 0)                                                                   \
  CASE(__brev(x), reversed(x) >> 32)                                                                         \
  CASE(__brevll(a), reversed(a))                                                                             \
  CASE(__fns(x, 0, 3), ones(x).size() > 2 ? u32(ones(x)[2]) : ~0u)                                           \
  CASE(__fns64(a, 63, -1), a ? ones(a).back() : -1)                                                          \
  CASE(__byte_perm(x, y, z), permuted(pair, z))                                                              \
  CASE(__byte_perm(x, y, 0x7654), y)                                                                         \
  CASE(__funnelshift_l(x, y, z), pair << z % 32 >> 32)                                                       \
  CASE(__funnelshift_r(x, y, z), u32(pair >> z % 32))                                                        \
  CASE(__funnelshift_lc(x, y, z % 40), pair << std::min(z % 40, 32u) >> 32)                                  \
  CASE(__funnelshift_rc(x, y, z % 40), u32(pair >> std::min(z % 40, 32u)))                                   \
  CASE(__bitextract_u32(x, y % 28, 5), x >> y % 28 & 31)                                                     \
  CASE(__bitinsert_u64(a, b, 36, 8), (a & ~0xff000000000) | (b & 0xff) << 36)                                \
  CASE(__hadd(int(x), int(y)), (i64(int(x)) + int(y)) >> 1)                                                  \
  CASE(__rhadd(x, y), (i64(int(x)) + int(y) + 1) >> 1)                                                       \
  CASE(__uhadd(x, y), (u64(x) + y) >> 1)                                                                     \
  CASE(__urhadd(x, y), (u64(x) + y + 1) >> 1)                                                                \
  CASE(__sad(x, y, z), u32(llabs(i64(int(x)) - int(y)) + z))                                                 \
  CASE(__usad(x, y, z), u32(llabs(i64(x) - y) + z))                                                          \
  CASE(__mul24(x, y), int((i64(a << 40) >> 40) * (i64(b << 40) >> 40)))                                      \
  CASE(__umul24(x, y), u32(a % (1 << 24) * (b % (1 << 24))))                                                 \
  CASE(__mulhi(x, y), i64(int(x)) * int(y) >> 32)                                                            \
  CASE(__umulhi(x, y), u64(x) * y >> 32)                                                                     \
  CASE(__mul64hi(a, b), high_half(a, b, true))                                                               \
  CASE(__umul64hi(a, b), high_half(a, b, false))                                                             \
  CASE(__double2hiint(__hiloint2double(x >> 2, y)), x >> 2)                                                  \
  CASE(u32(__double2loint(__longlong_as_double(a >> 2))), u32(a >> 2))                                       \
  CASE(amd_mixed_dot(ushort2(x, y), ushort2(y, x), z, true), std::min<u64>(2 * (a & 0xffff) * (b & 0xffff) + z, ~0u))
// clang-format on

u64 high_half(u64 a, u64 b, bool with_sign) {
  u64 high = 0, low = 0;
  for (int bit : ones(b)) {
    low += a << bit;
    high += (a >> 1 >> (63 - bit)) + (low < a << bit);
  }
  return with_sign ? high - (i64(a) < 0 ? b : 0) - (i64(b) < 0 ? a : 0) : high;
}

using Results = std::array<u64, 40>;

struct Evaluate {
  __device__ void operator()(ulonglong3 in, Results& out) {
    const u64 a = in.x, b = in.y;
    const u32 x = a, y = b, z = in.z;
#define VALUE(call, expected) u64(call),
    out = {CASES(VALUE)};
  }
};

int main() {
  Random random;
  std::vector<ulonglong3> inputs;
  const u64 edges[] = {0, 1, 31, 32, 0x7fffffff, 0x80000000, 0xffffffff, 1ull << 63, ~0ull};
  for (u64 a : edges) {
    for (u64 b : edges) inputs.push_back({a, b, a ^ b});
  }
  for (int i = 0; i < 2000; ++i) inputs.push_back({random.bits() >> i % 64, random.bits(), random.bits()});

  const auto results = on_device<Evaluate, Results>(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const u64 a = inputs[i].x, b = inputs[i].y;
    const u32 x = a, y = b, z = inputs[i].z;
    const u64 pair = u64(y) << 32 | x, *next = results[i].data();
#define COMPARE(call, expected)                                                                              \
  if (*next++ != u64(expected)) CHECK_FAIL("%s is %llx for %llx, %llx, %x", #call, next[-1], a, b, z);
    CASES(COMPARE)
  }
}
