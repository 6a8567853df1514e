// Built-ins of clang, and corners of the language that need care in SPIR-V.
// OPT: -O0 -O3
#include "parts/result.h"

struct Header {
  int size;
  char bytes[0];
};

struct Samples {
  char count;
  double values[];
};

struct Counter {
  __device__ __noinline__ explicit Counter(int start);
  __device__ int doubled() { return 2 * value; }
  __device__ int halved() { return value / 2; }
  int value;
};

__device__ Counter::Counter(int start) : value(start) {}

__device__ int negate(int x) { return -x; }

__device__ struct {
  char name[16];
  void* function;
} named = {" = bitcast ptr ", reinterpret_cast<void*>(negate)};

__device__ Header header = {4};

#pragma clang diagnostic ignored "-Wreturn-type"
__device__ int forgets_result(int* value) { ++*value; }

// The first member's padding is part of the second's data.
union Overlay {
  struct {
    char tag;
    int value;
  } tagged;
  int words[2];
};

__device__ __noinline__ Overlay overlay(int word) {
  Overlay result;
  result.words[0] = word, result.words[1] = 0;
  return result;
}

struct Large {
  int values[5000];
};

__device__ __noinline__ Large large(int last) {
  Large result = {};
  result.values[4999] = last;
  return result;
}

struct Owner {
  __device__ explicit Owner(int* count) : count(count) {}
  __device__ Owner(Owner&& other) : count(other.count) { other.count = nullptr; }
  __device__ ~Owner() {
    if (count) ++*count;
  }
  int* count;
  const Owner* self = this;
};

__device__ __noinline__ bool take(Owner owner) {
  Owner taken(static_cast<Owner&&>(owner));
  return owner.self == &owner;
}

__device__ __noinline__ int change_copy(Header copy) { return ++*static_cast<volatile int*>(&copy.size); }

// Returns the line of the first wrong result.
__global__ void report(int* out, int three, float half) {
  *out = 0;
  auto expect = [&](bool is_right, int line = __builtin_LINE()) {
    if (!is_right && *out == 0) *out = line;
  };
  asm volatile("" ::: "memory");
  asm("" : "+r"(three));
  __builtin_prefetch(out);
  __builtin_assume(three > 0);

  expect(__builtin_lroundf(2 + half) == 3 && __builtin_llrint(2.0 + half) == 2);
  expect(__builtin_ldexpf(half, three) == 4);
  int difference;
  expect(__builtin_sub_overflow(INT_MIN + 2, three, &difference) && difference == INT_MAX);
  unsigned mixed;
  expect(__builtin_add_overflow(-three, 2u, &mixed) && mixed == UINT_MAX);
  expect(!__builtin_mul_overflow(-three, 2u, &difference) && difference == -6);
  size_t size = size_t(three) << 62;
  expect(!__builtin_add_overflow(size, -three, &size) && size == (3ul << 62) - 3);
  expect(__builtin_add_overflow(size, long(three) << 61, &size) && size == (1ul << 61) - 3);

  __shared__ alignas(16) char bytes[32];
  expect(__builtin_align_down(bytes + 16 + three, 16) == bytes + 16);
  expect(reinterpret_cast<Header*>(bytes)[three].bytes == bytes + 16);
  expect(reinterpret_cast<char*>(&reinterpret_cast<Samples*>(bytes)[three - 2].values[1]) == bytes + 24);

  float* number = reinterpret_cast<float*>(bytes);
  __hip_atomic_store(number, half, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  expect(__hip_atomic_load(number, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP) == 0.5f);
  int** pointer = reinterpret_cast<int**>(bytes + 8);
  __atomic_store_n(pointer, out, __ATOMIC_SEQ_CST);
  expect(__atomic_load_n(pointer, __ATOMIC_RELAXED) == out);

  void* volatile erased = reinterpret_cast<void*>(negate);
  expect(reinterpret_cast<int (*)(int)>(erased)(three) == -3);

  expect(named.name[three] == 'b' && reinterpret_cast<int (*)(int)>(named.function)(three) == -3);

  int (Counter::*member)() = three > 2 ? &Counter::doubled : &Counter::halved;
  expect((Counter(8).*member)() == 16);

  // The optimiser makes such integers of bit-fields.
  const _BitInt(24) narrow = -three;
  expect(narrow < three - 2 && narrow != _BitInt(24)(half * 10) && narrow * half == -1.5f);
  const _BitInt(100) wide = _BitInt(100)(-three) << 70;
  expect(wide < three && wide + three > wide && wide != wide + three);

  expect(overlay(three << 16).words[0] == 3 << 16 && large(three).values[4996 + three] == 3);
  int releases = 0;
  expect(take(Owner(&releases)));
  expect(releases == 1);
  expect(change_copy(header) == 5 && header.size == 4);

  expect(Counter(three).value == 3);
  forgets_result(&header.size);
  expect(header.size == 5);

  long squares = 0;
  for (long i = 0; i <= three; i++) squares += i * i;
  expect(squares == 14);
}

int main() { CHECK_EQ(result_of(report, 3, 0.5f), 0); }
