// Vector types, complex numbers, the standard library, memory functions and clocks in kernels.
// FLAGS: -std=c++20
#include "support.h"

#include <hip/hip_complex.h>
#include <hip/hip_ext.h>
#include <hip/hip_math_constants.h>
#include <numeric>

static_assert(sizeof(char3) == 3 && alignof(char3) == 1 && sizeof(float3) == 12 && alignof(float3) == 4);
static_assert(alignof(float2) == 8 && alignof(float4) == 16 && sizeof(double3) == 24 &&
              alignof(double4) == 32);
static_assert(std::is_trivial_v<int4> && std::is_standard_layout_v<int4>);
static_assert(float2(1) == float2(1, 0) && int3(1, 2, 3) * 2 - 1 == make_int3(1, 3, 5));

// A program's own operator wins over the header's.
__device__ ushort2 operator*(ushort2, ushort2) { return {7, 7}; }

__device__ void vectors(int one) {
  int4 v(one, 2, 3, 4);
  EXPECT(v + v == 2 * v && v * v / v == v && 5 - v == int4(4, 3, 2, 1) && v % 2 == int4(1, 0, 1, 0));
  EXPECT((v << 1 | 1) == int4(3, 5, 7, 9) && (~v & 7) == int4(6, 5, 4, 3) && -v != v && v[one] == 2);
  v += 1, v *= v, v >>= 1;
  EXPECT(v++ == int4(2, 4, 8, 12) && --v == int4(2, 4, 8, 12));
  EXPECT(uchar2(200 * one, 1) + 100 == uchar2(44, 101) && ushort2(one, 1) * ushort2(2, 2) == 7);
  EXPECT(std::signbit((-float2(one - 1, 1)).x) && double3(one, 2, 3) / 2 == double3(0.5, 1, 1.5));
  const dim3 size = blockDim;
  const uint3 index = threadIdx;
  EXPECT(size.x == 1 && size.z == 1 && index == 0 && dim3(index).y == 0);
}

template <class Real> __device__ void complex_numbers(Real one) {
  using Complex = std::complex<Real>;
  const auto near = [](Complex a, Complex b) { return std::abs(a - b) < Real(1e-5); };
  const Complex z(3 * one, 4);
  EXPECT(z * z == Complex(-7, 24) && near(Complex(-7, 24) / z, z) && std::norm(z) == 25 &&
         near(std::abs(z), 5));
  EXPECT(near(std::sqrt(z), {2, 1}) && near(std::exp(Complex(0, HIP_PI * one)), -1) &&
         near(std::exp(std::log(z)), z));
  const Real huge = std::numeric_limits<Real>::max() / 8,
             infinity = std::numeric_limits<Real>::infinity() * one;
  EXPECT(near(z / (z * huge) * huge, 1) &&
         std::isinf((Complex(infinity, infinity) * Complex(0, one)).real()));
  EXPECT(std::isinf((z / Complex(one - 1)).real()) && z / Complex(infinity, infinity) == Complex());
}

__global__ void library(int one, const float4* loaded) {
  vectors(one);
  complex_numbers<float>(one);
  complex_numbers<double>(one);
  const hipComplex z = make_hipComplex(3 * one, 4);
  EXPECT(hipCmulf(z, hipConjf(z)) == float2(25, 0) && fabsf(hipCabsf(z) - 5) < 1e-6f &&
         hipCfmaf(z, z, z) == float2(-4, 28));
  EXPECT(hipCabsf(hipCdivf(z * 1e30f, z * 2e30f) - float2(0.5f, 0)) < 1e-6f);

  std::array<int, 6> values = {5, 3 * one, 8, 1, 9, 2};
  std::reverse(values.begin(), values.end());
  EXPECT(*std::max_element(values.begin(), values.end()) == 9 &&
         std::accumulate(values.begin(), values.end(), 0) == 28);
  std::make_heap(values.begin(), values.end());
  std::sort_heap(values.begin(), values.end());
  EXPECT(std::lower_bound(values.begin(), values.end(), 4 * one) - values.begin() == 3);

  char bytes[16] = "0123456789";
  memcpy(bytes + 11, bytes + one, 3 * one);
  memset(bytes + one, 'x', 2 * one);
  EXPECT(bytes[0] == '0' && bytes[2] == 'x' && bytes[3] == '3' && bytes[13] == '3' && bytes[14] == 0);
  EXPECT(__ldg(loaded) == float4(1, 2, 3, 4) && __ldcv(loaded) == *loaded);

  // Clocks advance.
  for (const auto start = clock64(); clock64() == start;) {
  }
  for (const auto start = wall_clock64(); wall_clock64() == start;) {
  }
}

// Each pair of parts gives its constant to the precision of a long double.
static void split_constants() {
  const long double pi = acosl(-1);
#define CHECK_PARTS(name, value)                                                                             \
  CHECK(fabsl(((value) - HIP_##name##_HI) - HIP_##name##_LO) < 0x1p-62L * (value))
  CHECK_PARTS(SQRT_HALF, sqrtl(0.5));
  CHECK_PARTS(PIO4, pi / 4);
  CHECK_PARTS(PIO2, pi / 2);
  CHECK_PARTS(PI, pi);
  CHECK_PARTS(SQRT_2PI, sqrtl(2 * pi));
  CHECK_PARTS(SQRT_PIO2, sqrtl(pi / 2));
  CHECK_PARTS(L2E, 1 / logl(2));
  CHECK_PARTS(LG2, log10l(2));
  CHECK_PARTS(LGE, 1 / logl(10));
  CHECK_PARTS(LN2, logl(2));
  CHECK_PARTS(LNT, logl(10));
  CHECK_EQ(HIP_SQRT_HALF_LO_F, float(HIP_SQRT_HALF - HIP_SQRT_HALF_HI_F));
}

int main() {
  split_constants();
  Buffer<float4> loaded(std::vector<float4>{{1, 2, 3, 4}});
  hipExtLaunchKernelGGL(library, 1, 1, 0, nullptr, nullptr, nullptr, 0, 1l, loaded.data);
  CHECK_KERNEL();
}
