// Runs the cases in the file `CASES` over seeded random operands, and compares a digest of each one's results
// with the digest from a real NVIDIA GPU. To take digests, build the test with NVIDIA's nvcc and run it with
// `--record`. With
// `--dump` it writes every result to standard output, for comparing two machines in detail.
//
// A kernel holds `LINES_IN_KERNEL` lines of them. Each is one of:
//
//   PTX(digest, operands, result, text)   instructions, on the registers that `PTX_REGISTERS` declares
//   CALL(digest, expression)              a function, on operands such as `F(0)`
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <random>
#include <utility>
#include <vector>

#include "../../support/check.h"

typedef unsigned long long u64;

// What an operand's 64 bits are filled with. Sums of products of the small numbers are exact.
enum Kind { INT, F32, F64, F16, BF16, SMALL_F32, SMALL_F64, SMALL_F16, SMALL_BF16, KINDS };

struct Operands {
  u64 of[KINDS][4];
};

struct Result {
  u64 low, high;
};

constexpr int THREADS = 128, BLOCKS = 4;

__host__ __device__ constexpr int width_of(Kind kind) {
  return kind == F64 || kind == SMALL_F64 ? 64 : kind == F32 || kind == SMALL_F32 ? 32 : 16;
}
__host__ __device__ constexpr int fraction_of(Kind kind) {
  return width_of(kind) == 64 ? 52 : width_of(kind) == 32 ? 23 : kind == F16 || kind == SMALL_F16 ? 10 : 7;
}

// Devices differ in the bits of a NaN, so each becomes the same one.
template <Kind Of> __device__ u64 canonical(u64 bits) {
  constexpr u64 magnitude = ~0ull >> (65 - width_of(Of)), infinity = magnitude >> fraction_of(Of)
                                                                                      << fraction_of(Of);
#pragma unroll
  for (int at = 0; Of != INT && at < 64; at += width_of(Of))
    if ((bits >> at & magnitude) > infinity) bits |= (2 * magnitude + 1) << at;
  return bits;
}

template <class To, class From> __device__ To low_bits(From from) {
  To to;
  memset(static_cast<void*>(&to), 0, sizeof to);
  memcpy(static_cast<void*>(&to), &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class T, class... Among> constexpr bool is_among = (std::is_same_v<T, Among> || ...);

template <class T> __device__ Result result_of(T value) {
  constexpr Kind kind = is_among<T, float, float2>                   ? F32
                        : is_among<T, double>                        ? F64
                        : is_among<T, __half, __half2>               ? F16
                        : is_among<T, __nv_bfloat16, __nv_bfloat162> ? BF16
                                                                     : INT;
  return {canonical<kind>(low_bits<u64>(value)), 0};
}

#define I(Type, index) low_bits<Type>(in.of[INT][index])
#define F(index) low_bits<float>(in.of[F32][index])
#define F2(index) low_bits<float2>(in.of[F32][index])
#define D(index) low_bits<double>(in.of[F64][index])
#define H(index) low_bits<__half>(in.of[F16][index])
#define H2(index) low_bits<__half2>(in.of[F16][index])
#define B(index) low_bits<__nv_bfloat16>(in.of[BF16][index])
#define B2(index) low_bits<__nv_bfloat162>(in.of[BF16][index])

// The operands are A to D, whose halves are a and a2 to d and d2, whose low quarters are i, j and k, and the
// predicate p. The results are X, x, h, y, q and r. M and S name 32 bytes of global and shared memory that
// are the thread's own.
#define PTX_REGISTERS                                                                                        \
  ".reg .b64 A, B, C, D, X, M, S, T; .reg .b32 a, b, c, d, a2, b2, c2, d2, x, y, t<8>;"                      \
  ".reg .b16 i, j, k, h; .reg .pred p, q, r;"                                                                \
  "mov.b64 A, %2; mov.b64 B, %3; mov.b64 C, %4; mov.b64 D, %5; mov.b64 M, %6; cvta.to.shared.u64 S, %7;"     \
  "mov.b64 {a, a2}, A; mov.b64 {b, b2}, B; mov.b64 {c, c2}, C; mov.b64 {d, d2}, D;"                          \
  "cvt.u16.u32 i, a; cvt.u16.u32 j, b; cvt.u16.u32 k, c; setp.lt.u32 p, d, d2;"                              \
  "mov.b64 X, 0; mov.b32 x, 0; mov.b32 y, 0; mov.b16 h, 0; mov.pred q, 0; mov.pred r, 0;"
#define PTX_RESULTS                                                                                          \
  "cvt.u32.u16 t0, h; xor.b32 t0, t0, x; cvt.u64.u32 T, t0; xor.b64 %0, X, T;"                               \
  "selp.b32 t0, 1, 0, q; selp.b32 t1, 2, 0, r; or.b32 t0, t0, t1; mov.b64 %1, {y, t0};"

template <int Group> __global__ void run(const Operands* operands, Result* results, uint4* memory) {
  __shared__ uint4 shared[THREADS][2];
  const int thread = blockIdx.x * THREADS + threadIdx.x;
  const Operands& in = operands[thread];
  [[maybe_unused]] void *own_memory = memory + 2 * thread, *own_shared = shared[threadIdx.x];
#define CALL(digest, ...)                                                                                    \
  if constexpr (__LINE__ / LINES_IN_KERNEL == Group)                                                         \
    results[__LINE__ * BLOCKS * THREADS + thread] = result_of(__VA_ARGS__);
#define PTX(digest, from, to, text)                                                                          \
  if constexpr (__LINE__ / LINES_IN_KERNEL == Group) {                                                       \
    u64 low, high;                                                                                           \
    asm volatile("{" PTX_REGISTERS text PTX_RESULTS "}"                                                      \
                 : "=l"(low), "=l"(high)                                                                     \
                 : "l"(in.of[from][0]), "l"(in.of[from][1]), "l"(in.of[from][2]), "l"(in.of[from][3]),       \
                   "l"(own_memory), "l"(own_shared)                                                          \
                 : "memory");                                                                                \
    results[__LINE__ * BLOCKS * THREADS + thread] = {canonical<to>(low), high};                              \
  }
#include CASES
#undef CALL
#undef PTX
}

struct Case {
  int line;
  unsigned digest;
  const char* text;
};

constexpr Case cases[] = {
#define CALL(digest, ...) {__LINE__, digest, #__VA_ARGS__},
#define PTX(digest, from, to, text) {__LINE__, digest, text},
#include CASES
};
constexpr int LINES = cases[sizeof cases / sizeof *cases - 1].line + 1;

// Many are small, or lie at the ends of a range.
inline u64 random_integer(std::mt19937_64& random) {
  const u64 any = random(), choice = random();
  const int place = (8 << (choice >> 8 & 3)) - (choice >> 10 & 1);
  switch (choice % 8) {
  case 0: return any % 70;
  case 1: return any % 9 - 4;
  case 2: return (1ull << place % 64) + any % 3 - 1;
  case 3: return any >> (choice >> 8) % 64;
  case 4: return any & random() & random();
  default: return any;
  }
}

// Many are special, near to 1, or have so few digits that they round to a tie.
inline u64 random_float(std::mt19937_64& random, Kind kind) {
  const int fraction = fraction_of(kind), last = width_of(kind) - 1;
  const u64 any = random(), choice = random(), top = ~0ull >> (64 - last + fraction), one = top / 2;
  const u64 digits = any & ((1ull << fraction) - 1), sign = any >> 63 << last;
  const auto number = [&](u64 exponent, u64 digits) {
    return sign | exponent % (top + 1) << fraction | digits;
  };
  if (kind >= SMALL_F32) return number(one - choice % 2, digits & 1ull << (fraction - 1));
  const int dropped = (choice >> 8) % (fraction + 1);
  switch (choice % 8) {
  case 0: return number(std::vector<u64>{0, one, top}[(choice >> 8) % 3], 0);
  case 1: return number(std::vector<u64>{0, 0, 1, top - 1, top}[(choice >> 8) % 5], digits);
  case 2: return number(one + (choice >> 16) % 96 - 28, digits >> dropped << dropped);
  case 3: return number(choice >> 8, digits);
  case 4: return number(one + (choice >> 16) % 4 - 1, digits >> (fraction - 2) << (fraction - 2));
  default: return number(one + (choice >> 16) % 12 - 5, digits);
  }
}

template <int... Groups>
void run_all(std::integer_sequence<int, Groups...>, Operands* in, Result* out, uint4* memory) {
  void (*kernels[])(const Operands*, Result*, uint4*) = {run<Groups>...};
  for (auto kernel : kernels) {
    kernel<<<BLOCKS, THREADS>>>(in, out, memory);
    CHECK_HIP(cudaGetLastError());
  }
}

int main(int argc, char** argv) {
  constexpr int COUNT = BLOCKS * THREADS;
  std::mt19937_64 random(1);
  std::vector<Operands> operands(COUNT);
  for (Operands& each : operands) {
    for (u64& word : each.of[INT]) word = random_integer(random);
    for (Kind kind = F32; kind < KINDS; kind = Kind(kind + 1))
      for (u64& word : each.of[kind])
        for (int at = 0; at < 64; at += width_of(kind)) word |= random_float(random, kind) << at;
    if (random() % 16 == 0)
      for (u64* words : each.of) words[1] = words[0];
  }

  std::vector<Result> results(LINES * COUNT);
  Operands* in;
  Result* out;
  uint4* memory;
  CHECK_HIP(cudaMalloc(&in, COUNT * sizeof *in));
  CHECK_HIP(cudaMalloc(&out, results.size() * sizeof *out));
  CHECK_HIP(cudaMalloc(&memory, 2 * COUNT * sizeof *memory));
  CHECK_HIP(cudaMemcpy(in, operands.data(), COUNT * sizeof *in, cudaMemcpyHostToDevice));
  run_all(std::make_integer_sequence<int, (LINES + LINES_IN_KERNEL - 1) / LINES_IN_KERNEL>(), in, out,
          memory);
  CHECK_HIP(cudaMemcpy(results.data(), out, results.size() * sizeof *out, cudaMemcpyDeviceToHost));

  const char* mode = argc > 1 ? argv[1] : "";
  if (!strcmp(mode, "--dump")) fwrite(operands.data(), sizeof(Operands), COUNT, stdout);
  int differing = 0;
  for (const Case& each : cases) {
    const Result* first = &results[each.line * COUNT];
    u64 hash = 0;
    for (const Result* result = first; result < first + COUNT; ++result)
      for (const u64 word : {result->low, result->high})
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
    const unsigned digest = hash >> 32;
    if (!strcmp(mode, "--dump"))
      fwrite(first, sizeof(Result), COUNT, stdout);
    else if (!strcmp(mode, "--record"))
      printf("0x%08x %s\n", digest, each.text);
    else if (digest != each.digest)
      ++differing, fprintf(stderr, "%s:%d: `%s` differs from NVIDIA's\n", CASES, each.line, each.text);
  }
  return differing != 0;
}
