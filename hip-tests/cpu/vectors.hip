// Each way in which a warp's accesses and arithmetic become vector instructions gives what plain loops give.
// DEVICES: cpu
// RUN:
// RUN: ROSEHIP_CPU=avx2
// RUN: ROSEHIP_CPU=baseline
#include "buffer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sys/mman.h>

using u32 = unsigned;
using u64 = unsigned long long;
constexpr int kSize = 1 << 14;

struct Place {
  u32 x, y, width, thread, threads;
};

template <class Body, class T> __global__ void run(const T* in, T* out, int n) {
  const u32 size = blockDim.x * blockDim.y,
            thread = blockIdx.x * size + threadIdx.y * blockDim.x + threadIdx.x;
  Body()(Place{threadIdx.x, blockIdx.x * blockDim.y + threadIdx.y, blockDim.x, thread, gridDim.x * size}, in,
         out, n);
}

template <class Body, class T> void compare(dim3 block, int n) {
  std::vector<T> in(kSize), expected(kSize);
  for (u32 i = 0; i < kSize; ++i) in[i] = T((i * 0x9e3779b97f4a7c15) >> (i % 61));
  Buffer<T> from(in), to(expected);
  const u32 blocks = 5, threads = blocks * block.x * block.y;
  run<Body><<<blocks, block>>>(from.data, to.data, n);
  for (u32 i = 0; i < threads; ++i)
    Body()(Place{i % block.x, i / block.x, block.x, i, threads}, in.data(), expected.data(), n);
  const auto actual = to.read();
  const size_t at = std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin();
  if (at < kSize)
    CHECK_FAIL("%s differs at %zu in blocks of %u by %u", __PRETTY_FUNCTION__, at, block.x, block.y);
}

#define BODY template <class T> __host__ __device__ void operator()(Place p, const T* in, T* out, int n)

struct Patterns {
  BODY {
    if (p.thread % 7 == 3 || p.thread == 0) return;
    const u32 i = p.thread;
    out[2 * i] =
        in[i - 1] + in[3 * i + 1] + in[i / 2] + in[4000 - i] + in[p.y] + in[p.y * n + p.x] + in[p.x * n];
    // These follow a pattern only as it turns out.
    out[2000 + p.y * p.width + min(p.x, u32(n))] = in[i % n] + in[i / n] + in[u32(in[i]) % kSize];
    out[4000 + (i * 13 % p.threads)] = in[i];
  }
};

struct Structs {
  BODY {
    using Four = HIP_vector_type<T, 4>;
    if (p.thread % 5 == 1) return;
    const Four four = reinterpret_cast<const Four*>(in)[p.thread];
    reinterpret_cast<Four*>(out)[p.thread] = Four(four.w, four.x, four.z, four.y);
  }
};

struct PrivateArrays {
  BODY {
    T values[12];
    for (int k = 0; k < 12; ++k) values[k] = in[p.thread + k];
    reinterpret_cast<unsigned char*>(values)[p.thread % sizeof values] = 7;
    for (int k = 0; k < n; ++k) values[k % 12] += values[(p.thread + k) % 12];
    out[p.thread] = values[n % 12];
  }
};

// Most accesses are of whole elements, and a few are narrower or misaligned.
struct MixedWidths {
  BODY {
    T table[80] = {};
    for (int i = 0; i < n; ++i) table[i] += in[p.thread + i] + table[i / 2];
    auto* bytes = reinterpret_cast<unsigned char*>(table);
    bytes[in[p.thread] % 100] ^= bytes[n];
    __builtin_memcpy(bytes + p.thread % 50, &in[p.thread + 1], sizeof(T));
    for (int i = 0; i < n; ++i) out[p.thread] = out[p.thread] * 3 + table[i] + table[i / 3] + table[n - i];
  }
};

struct GridStride {
  BODY {
    T sum = 0;
    int i = p.thread;
    for (; i < 100 * n; i += p.threads) out[i] = sum += in[i];
    out[100 * n + p.thread] = sum + i;
  }
};

struct Division {
  BODY {
    using Signed = std::make_signed_t<T>;
    const T x = in[p.thread], y = in[p.thread * 7 + 1] | 2;
    out[p.thread] = x / y + x % y + x / 10 + x * y / y;
    if (Signed(y) != -1)
      out[2000 + p.thread] = T(Signed(x) / Signed(y)) + T(Signed(x) % n) + T(Signed(x) / -7);
  }
};

struct Floats {
  BODY {
    const float x = in[p.thread] % 1000 / 7.f, y = in[p.thread + 1] % 1000 / 9.f;
    const float results[] = {fmaf(x, y, -x * y), floorf(x), float(fma(double(x), 0.1, -1.0)),
                             float(int(x - y))};
    memcpy(out + 4 * p.thread, results, sizeof results);
  }
};

// The index wraps around in the middle of a warp.
__global__ void fill_ring(unsigned char* ring, u32 head) { ring[head + threadIdx.x] = threadIdx.x + 1; }
struct Table {
  int values[8][8];
};
__global__ void look_up(Table table, int* indexes) {
  indexes[threadIdx.x] = table.values[indexes[threadIdx.x]][threadIdx.x % 7];
}
__global__ void divide(int* values) { values[threadIdx.x] /= values[64 + threadIdx.x]; }

int main() {
  for (dim3 block : {dim3(64), dim3(16, 6), dim3(37)}) compare<Patterns, u32>(block, 70);
  compare<Patterns, unsigned char>(dim3(8, 8), 70);
  compare<Patterns, u64>(96, 100);
  compare<Structs, u32>(64, 0);
  compare<Structs, unsigned short>(40, 0);
  compare<PrivateArrays, u32>(48, 29);
  compare<MixedWidths, u32>(48, 29);
  compare<MixedWidths, u64>(64, 29);
  compare<GridStride, u32>(96, 71);
  compare<GridStride, u64>(20, 71);
  compare<Division, u32>(64, 1000);
  compare<Division, u64>(64, 1000);
  compare<Floats, u32>(64, 0);

  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  auto* ring = static_cast<unsigned char*>(mmap(nullptr, 1ull << 32, PROT_READ | PROT_WRITE, flags, -1, 0));
  CHECK(ring != MAP_FAILED);
  fill_ring<<<1, 64>>>(ring, u32(-10));
  CHECK_HIP(hipDeviceSynchronize());
  for (u32 i = 0; i < 64; ++i) CHECK_EQ(u32(ring[i - 10]), i + 1);

  Table table;
  for (int row = 0; row < 8; ++row) std::iota(table.values[row], table.values[row] + 8, 8 * row);
  Buffer<int> indexes(std::vector<int>(32, 5));
  look_up<<<1, 32>>>(table, indexes.data);
  CHECK_EQ(indexes.read()[10], 43);

  std::vector<int> operands(128);
  operands[1] = INT_MIN, operands[65] = -1;
  Buffer<int> values(operands);
  divide<<<1, 64>>>(values.data);
  CHECK(values.read()[0] == -1 && values.read()[1] == INT_MIN);
}
