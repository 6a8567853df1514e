// A program that stock clang built for amdgcnspirv and linked to AMD's own library runs on ours. A run that
// preloads nothing finds ours on the LD_LIBRARY_PATH.
// NEEDS: amd-runtime
// COMPILER: clang++-22
// FLAGS: --offload-arch=amdgcnspirv -use-spirv-backend -nogpulib -nogpuinc -no-hip-rt -fvisibility=default
// FLAGS: --offload-compress ${TEST_AMD}/lib/libamdhip64.so -L${TEST_AMD}/lib -Wl,-rpath,${TEST_AMD}/lib
// RUN: [cpu,opencl] LD_LIBRARY_PATH= LD_PRELOAD=${TEST_ROOT}/lib/libamdhip64.so.6
// STDOUT: 7 seven  2.50 -9000000000 [ab] 1 2 3 4 5 6 7 8
// RUN: [intel,level-zero,system]
// STDOUT-HAS: 7 seven
// RUN: [intel] LD_LIBRARY_PATH= LD_PRELOAD=${TEST_ROOT}/lib/libamdhip64.so.7
// STDOUT-HAS: 7 seven
// RUN: [once] faults
// STDERR-HAS: the import `__ockl_gws_barrier` is not supported
// STDERR-HAS: file.hip:12: function: block: [0,0,0], thread: [0,0,0] Assertion `x > 0` failed.
#include "amd.h"
#include "check.h"

// The line of a failed check in a kernel.
__device__ int failed_line;
__device__ u32 arrivals;
__constant__ float weights[3] = {1, 2, 4};

#define EXPECT(...) ((__VA_ARGS__) ? void() : void(failed_line = __LINE__))

#include "../device/parts/amd_checks.h"

__device__ bool near(double value, double expected, double tolerance = 1e-6) {
  return __builtin_fabs(value - expected) <= tolerance * __builtin_fabs(expected);
}

struct Input {
  char step;
  int* values;
  double scales[3];
};

constexpr int threads = 8 * 4 * 2, blocks = 3 * 2;

// Reverses each block's values through dynamic shared memory.
__global__ void reverse(Input input, bool negate, u32 axis) {
  extern __shared__ int staged[];
  const int thread =
      __builtin_amdgcn_workitem_id_x() + 8 * (__ockl_get_local_id(axis) + 4 * __ockl_get_local_id(2));
  int* values = input.values + threads * (__builtin_amdgcn_workgroup_id_x() + 3 * __ockl_get_group_id(1));
  staged[thread] = values[thread];
  sync_threads();
  Input copy = input;
  copy.scales[axis] *= weights[2];
  values[thread] = (negate ? -1 : 1) * staged[threads - 1 - thread] * copy.scales[1] + copy.step;

  EXPECT(__builtin_amdgcn_workgroup_size_x() == 8 && __builtin_amdgcn_workgroup_size_z() == 2);
  EXPECT(__builtin_amdgcn_grid_size_x() == 24 && __builtin_amdgcn_grid_size_y() == 8);
  EXPECT(__ockl_get_local_size(axis) == 4 && __ockl_get_num_groups(0) == 3 && __ockl_get_num_groups(3) == 1);
  EXPECT(__ockl_get_global_id(1) == 4 * __ockl_get_group_id(1) + __builtin_amdgcn_workitem_id_y());
  EXPECT(__ockl_wgred_add_i32(thread < 5) == 5 && __ockl_wgred_add_i32(-thread) == -63 * 32);
  EXPECT(__ockl_wgred_or_i32(thread == 9) == 1 && __ockl_wgred_and_i32(thread != 9) == 0);
}

// One block of 40 threads: a whole wave, and one of 8 lanes.
__global__ void waves() {
  const int thread = __ockl_get_local_id(0), lane = thread % 32, first = thread - lane,
            lanes = first ? 8 : 32;
  EXPECT(__builtin_amdgcn_wavefrontsize() == 32 && int(__ockl_lane_u32()) == lane);
  EXPECT(int(__builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0))) == lane);
  EXPECT(int(__builtin_amdgcn_mbcnt_lo(0x55555555, 3)) == 3 + (lane + 1) / 2);
  EXPECT(__builtin_amdgcn_ballot_w64(lane % 2) == (first ? 0xaa : 0xaaaaaaaa));
  EXPECT(__ockl_wfany_i32(thread == 3) == !first);
  EXPECT(__ockl_wfall_i32(thread != 3) == !!first);
  EXPECT(__builtin_amdgcn_ds_bpermute(4 * (lane ^ 5), thread) == (thread ^ 5));
  EXPECT(__builtin_amdgcn_ds_permute(4 * ((lane + 3) % lanes), thread) == first + (lane + lanes - 3) % lanes);
  EXPECT(__builtin_amdgcn_ds_swizzle(thread, 0x1f | 2 << 10) == (thread ^ 2));
  EXPECT(__builtin_amdgcn_ds_swizzle(thread, 0x8000 | 0b00011011) == (thread ^ 3));
  EXPECT(__builtin_amdgcn_readlane(thread, 6) == first + 6);
  EXPECT(__ockl_wfred_min_i32(-thread) == 1 - first - lanes);
  EXPECT(__ockl_wfred_add_f64(lane * 0.5) == lanes * (lanes - 1) / 4);
  __builtin_amdgcn_wave_barrier();
  if (lane % 3 == 1) {
    const int count = (lanes + 1) / 3;
    EXPECT(__builtin_amdgcn_readfirstlane(thread) == first + 1);
    EXPECT(int(__ockl_activelane_u32()) == lane / 3);
    EXPECT(int(__ockl_wfred_add_u32(lane)) == count * (3 * count - 1) / 2);
  }
}

__device__ void integers(int one) {
  const u32 bits = 0x00f00100 * one;
  EXPECT(__builtin_popcount(bits) == 5 && __builtin_ctz(bits) == 8 && __builtin_clzll(bits) == 40);
  EXPECT(__builtin_bswap32(bits) == 0x0001f000 && __builtin_bitreverse32(bits) == 0x00800f00);
  EXPECT(__ockl_clz_u32(one - 1) == 32 && __builtin_abs(-one) == 1 && __builtin_expect(one, 0) == 1);
  EXPECT(__builtin_elementwise_max(-one, one) == 1 && __builtin_elementwise_sub_sat(1u, bits) == 0);
  EXPECT(__ockl_mul24_i32(0x7fffffff * one, 3) == -3 && __ockl_mul_hi_u32(bits, 1 << 16) == 0xf0);
  EXPECT(__ockl_sadd_u32(one, 10, 100) == 109);
  EXPECT(__builtin_amdgcn_alignbit(one, bits, 8) == 0x0100f001 &&
         __builtin_amdgcn_alignbyte(one, bits, 3) == 0x100);
  EXPECT(__ockl_sdot4(Char4{1, -2, 3, -4}, Char4{5, 6, 7, 8}, one, false) == -17);
  EXPECT(__ockl_udot8(0xf1, 0x23, -one, true) == ~0u && __ockl_udot8(0xf1, 0x23, -one, false) == 32);
  int sum, table[40] = {};
  EXPECT(__builtin_add_overflow(0x7fffffff, one, &sum) && table[one] == 0);
  table[0] = 5;
  __builtin_memmove(table + one, table, 8 * one);
  EXPECT(table[1] == 5 && table[2] == 0);
  for (int step = 0; step < 5; ++step) __translate_spirv_atomic_uinc_wrap_p4_i32(&arrivals, 1, 0, 2);
  EXPECT(__hip_atomic_exchange(&arrivals, 0, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) == 2);
  const u64 start = __ockl_steadyctr_u64();
  EXPECT(__ockl_steadyctr_u64() >= start);
}

__device__ void floats(float one) {
  const float infinity = __builtin_inff() * one, nan = infinity - infinity;
  EXPECT(near(__ocml_sin_f32(one), 0.8414709848) &&
         near(__ocml_pow_f64(2, 0.5 * one), 1.4142135623730951, 1e-14));
  EXPECT(near(__builtin_expf(one), 2.718281828) && __builtin_sqrtf(16 * one) == 4 &&
         __builtin_powif(2, 3 * one) == 8);
  EXPECT(__builtin_fminf(nan, one) == 1 && __builtin_nearbyintf(2.5f * one) == 2 &&
         __builtin_lroundf(-2.5f * one) == -3);
  EXPECT(near(__ocml_native_exp_f32(one), 2.718281828, 1e-5) &&
         near(__ocml_native_log10_f32(100 * one), 2, 1e-5));
  EXPECT(__builtin_amdgcn_rcpf(4 * one) == 0.25f && near(__builtin_amdgcn_rsqf(4 * one), 0.5));
  EXPECT(near(__builtin_amdgcn_logf(8 * one), 3) && near(__builtin_amdgcn_sinf(one / 4), 1, 1e-5));
  EXPECT(__builtin_amdgcn_ldexpf(one, 3) == 8 && __ocml_scalb_f32(one, 4) == 16 &&
         __ocml_ilogb_f32(9 * one) == 3);
  EXPECT(near(__ocml_len3_f32(2 * one, 3, 6), 7) && near(__ocml_rcbrt_f32(8 * one), 0.5));
  EXPECT(__builtin_isnan(nan) && !__builtin_isnan(infinity) && __builtin_isinf(-infinity) &&
         !__builtin_isfinite(nan));
  EXPECT(__builtin_isnormal(one) && __builtin_issubnormal(1e-310 * one) &&
         __ocml_signbit_f64(-0.0 * one) == 1);
  EXPECT(__builtin_isfpclass(-one, 0x8) && !__builtin_isfpclass(one, 0x2ff));
  EXPECT(__ocml_add_rtp_f32(one, 1e-20f) == 0x1.000002p0f);
  EXPECT(__ocml_cvtrtz_f32_u32(-int(one)) == 0x1.fffffep31f &&
         __ocml_cvtrtn_f32_s64(-(1 << 24) - int(one)) == -0x1.000002p24f);
  EXPECT(__ocml_cvtrtp_f32_f64(1e-60 * one) > 0 && __ocml_cvtrtz_f32_f64(-1e60 * one) == -0x1.fffffep127f);
  EXPECT(__ocml_cvtrtn_f16_f32(2051 * one) == 2050 && __ocml_cvtrtp_f32_f64(one) == 1);
  const Half2 halves = __ocml_fma_2f16(Half2{2, 3}, Half2{4, 5}, Half2{_Float16(one), 2});
  EXPECT(halves.x == 9 && halves.y == 17);
  int whole;
  float part;
  double cosine;
  EXPECT(__ocml_frexp_f32(12 * one, &whole) == 0.75f && whole == 4);
  EXPECT(__ocml_remquo_f32(-1001 * one, 3, &whole) == 1 && whole == -(334 % 128));
  EXPECT(near(__ocml_sincos_f64(one, &cosine), 0.8414709848) && near(cosine, 0.5403023059));
  EXPECT(near(__ocml_sincospi_f32(one / 6, &part), 0.5) && near(part, 0.8660254038));
}

__global__ void numbers(int one) {
  integers(one);
  floats(one);
  amd_arithmetic(one);
  printf("%d %s %5.2f %lld [%.*s] %d %d %d %d %d %d %d %d\n", 7 * one, one ? "seven" : "none", 2.5f * one,
         -9000000000LL * one, 2, "abc", 1, 2, 3, 4, 5, 6, 7, 8);
}

__global__ void meet() {
  for (u32 round = 1; round <= 3; ++round) {
    __hip_atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    __ockl_grid_sync();
    EXPECT(arrivals == round * 32 * __ockl_get_num_groups(0));
    __ockl_grid_sync();
  }
}

IMPORT void __ockl_gws_barrier(u32, u32);

__global__ void unsupported() { __ockl_gws_barrier(0, 0); }

__global__ void asserts() { __assert_fail("x > 0", "file.hip", 12, "function"); }

static void check_kernel() {
  CHECK_HIP(hipGetLastError());
  int line;
  CHECK_HIP(hipMemcpyFromSymbol(&line, failed_line, sizeof line));
  CHECK_EQ(line, 0);
}

static void check_faults() {
  unsupported<<<1, 1>>>();
  CHECK_ERROR(hipGetLastError(), hipErrorNotSupported);
  asserts<<<1, 1>>>();
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorAssert);
}

int main(int argc, char**) {
  if (argc > 1) {
    check_faults();
    return 0;
  }
  int values[blocks * threads];
  for (int i = 0; i < blocks * threads; ++i) values[i] = i;
  Input input = {3, nullptr, {0, 0.5, 0}};
  CHECK_HIP(hipMalloc(&input.values, sizeof values));
  CHECK_HIP(hipMemcpy(input.values, values, sizeof values, hipMemcpyHostToDevice));
  reverse<<<dim3(3, 2), dim3(8, 4, 2), threads * sizeof(int)>>>(input, true, 1);
  check_kernel();
  CHECK_HIP(hipMemcpy(values, input.values, sizeof values, hipMemcpyDeviceToHost));
  for (int i = 0; i < blocks * threads; ++i) CHECK_EQ(values[i], 3 - 2 * (i ^ (threads - 1)));

  waves<<<1, 40>>>();
  check_kernel();
  numbers<<<1, 1>>>(1);
  check_kernel();

  int together, processors;
  CHECK_HIP(hipDeviceGetAttribute(&together, hipDeviceAttributeCooperativeLaunch, 0));
  CHECK_HIP(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, 0));
  CHECK_HIP(
      hipLaunchCooperativeKernel((const void*)meet, together ? processors : 1, 32, nullptr, 0, nullptr));
  check_kernel();
}
