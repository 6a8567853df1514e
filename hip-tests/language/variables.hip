// Device variables: initialisers of every shape, pointers between them, and one copy for all kernels.
// OPT: -O0 -O3
#include "parts/outputs.h"

struct __attribute__((packed)) Packed {
  char tag;
  int value;
};
struct Node {
  short id;
  const Node* next;
  double weights[2];
};
union Either {
  char small;
  long large;
};

__device__ int table[4] = {1, 2, 3, 4};
__device__ int* third = &table[2];
__device__ Packed packed[2] = {{1, 20}, {2, 30}};
__device__ Node last = {7, nullptr, {0.5, 1.5}};
__device__ Node first = {6, &last, {2.5, 3.5}};
__device__ double* inner = &last.weights[1];
__device__ short* leading = &first.id;
__device__ const char* names[] = {"zero", "one", &"a two"[2]};
__device__ Either either = {9};
__device__ bool flags[2] = {false, true};
__device__ int sparse[1000] = {5, 6};
__device__ char zeros[1 << 20];
__device__ __attribute__((aligned(512))) int aligned;
__constant__ float scale[2] = {1.5f, 2.5f};
__device__ int counter;
__device__ __attribute__((section("both"))) int front = 41;
__device__ __attribute__((section("both"))) Node back = {42, &last, {}};

__device__ int next_ticket() {
  static int ticket = 100;
  return ticket++;
}

__global__ void gather(long* out, int one) {
  const int local[] = {11, 22, 33};
  const long values[] = {*third,
                         packed[one].value,
                         first.next->id,
                         long(*inner * 2),
                         *leading,
                         names[one][1],
                         names[2 * one][0],
                         either.small,
                         flags[one],
                         sparse[one] + sparse[999 * one],
                         zeros[one << 19],
                         long(size_t(&aligned + one) % 512),
                         long(scale[one] * 2),
                         local[one],
                         next_ticket(),
                         counter,
                         front + back.id + back.next->id};
  for (long value : values) *out++ = value;
}

__global__ void change() {
  counter += 5;
  *third = next_ticket();
}

int main() {
  std::vector<long> expected = {3, 30, 7, 3, 6, 'n', 't', 9, 1, 6, 0, 4, 5, 22, 100, 0, 90};
  Outputs<long> out(expected.size());
  gather<<<1, 1>>>(out.data, 1);
  out.expect("initial", [&](size_t i) { return expected[i]; });

  const float new_scale[2] = {0, 8};
  CHECK_HIP(hipMemcpyToSymbol(HIP_SYMBOL(scale), new_scale, sizeof new_scale));
  change<<<1, 1>>>();
  gather<<<1, 1>>>(out.data, 1);
  expected[0] = 101, expected[12] = 16, expected[14] = 102, expected[15] = 5;
  out.expect("changed", [&](size_t i) { return expected[i]; });
}
