// Kernel arguments of every kind, and pointers that travel through structs and memory.
// OPT: -O0 -O3
#include "parts/outputs.h"

struct Empty {};
struct Odd {
  char bytes[3];
};
struct alignas(32) Wide {
  float4 vector;
  const int* pointer;
};
struct Large {
  int values[900]; // More than Intel's GPUs take as arguments.
};
struct Link {
  const Link* next;
  int value;
};
typedef float Native __attribute__((ext_vector_type(4)));

__global__ void kinds(bool yes, Empty, signed char byte, Odd odd, short half, Wide wide, int, double real,
                      Native native, const int* null, long* out) {
  const long values[] = {yes,           byte,           odd.bytes[2],   half,           long(wide.vector.w),
                         *wide.pointer, long(real * 4), long(native.z), null == nullptr};
  for (long value : values) *out++ = value;
}

// Each thread has its own copy of an argument.
__global__ void changes_argument(Large large, Wide wide, long* out) {
  large.values[threadIdx.x] += 1000;
  wide.vector.x += threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = large.values[threadIdx.x] + large.values[(threadIdx.x + 1) % 64] + long(wide.vector.x);
}

// Its size is a multiple of 8, and its place in the arguments is not.
struct Share {
  int bounds[6];
};

__global__ void changes_odd_argument(int index, Share share, long* out) {
  share.bounds[index] += 10;
  *out = share.bounds[index] + share.bounds[5 - index];
}

__global__ void reads_argument(int index, Large large, Wide wide, long* out) {
  out[index] = large.values[899 - index] + *wide.pointer;
}

__global__ void follows(const Link* link, long* out) {
  for (; link; link = link->next) *out = *out * 10 + link->value;
}

int main() {
  Outputs<int> number(1);
  const int answer = 42;
  CHECK_HIP(hipMemcpy(number.data, &answer, sizeof answer, hipMemcpyHostToDevice));
  const Wide wide = {make_float4(1, 2, 3, 4), number.data};

  const long expected[] = {1, -3, 9, -300, 4, 42, 10, 7, 1};
  Outputs<long> out(std::size(expected));
  kinds<<<1, 1>>>(true, {}, -3, {{7, 8, 9}}, -300, wide, 0, 2.5, Native{5, 6, 7, 8}, nullptr, out.data);
  out.expect("kinds", [&](size_t i) { return expected[i]; });

  Large large;
  for (int i = 0; i < 900; i++) large.values[i] = 3 * i;
  Outputs<long> sums(64);
  changes_argument<<<1, 64>>>(large, wide, sums.data);
  sums.expect("sums", [](size_t i) { return 1000 + 3 * i + 3 * ((i + 1) % 64) + 1 + i; });

  Outputs<long> last(8);
  for (int i = 0; i < 8; i++) {
    large.values[899 - i] = -i;
    reads_argument<<<1, 1>>>(i, large, wide, last.data);
  }
  last.expect("last", [](size_t i) { return 42 - long(i); });

  Outputs<Link> links[] = {Outputs<Link>(1), Outputs<Link>(100000), Outputs<Link>(1)};
  for (int i = 0; i < 3; i++) {
    const Link link = {i < 2 ? links[i + 1].data : nullptr, i + 1};
    CHECK_HIP(hipMemcpy(links[i].data, &link, sizeof link, hipMemcpyHostToDevice));
  }
  Outputs<long> digits(1);
  follows<<<1, 1>>>(links[0].data, digits.data);
  CHECK_EQ(digits.read()[0], 123);

  changes_odd_argument<<<1, 1>>>(1, {{1, 2, 3, 4, 5, 6}}, digits.data);
  CHECK_EQ(digits.read()[0], 17);
}
