// A module with some imports of each of AMD's families, for the mutation test.
#define IMPORT extern "C" __attribute__((device))

IMPORT int printf(const char*, ...);
IMPORT unsigned long __ockl_get_global_id(unsigned);
IMPORT int __ockl_wgred_add_i32(int);
IMPORT double __ockl_wfred_max_f64(double);
IMPORT int __ockl_sdot8(int, int, int, bool);
IMPORT float __ocml_remquo_f32(float, float, int*);
IMPORT float __ocml_cvtrtz_f32_s64(long);
IMPORT float __ocml_native_exp_f32(float);
IMPORT float __ocml_len3_f32(float, float, float);

struct Input {
  int* whole;
  float x;
};

__attribute__((global)) void kernel(Input in, int n) {
  const long id = __ockl_get_global_id(n) + __builtin_amdgcn_workgroup_size_x();
  n += __ockl_wgred_add_i32(n) + __builtin_amdgcn_ds_permute(n, n) + __builtin_amdgcn_readfirstlane(n);
  n += __builtin_bswap32(n) + __builtin_clz(n) + __builtin_isnan(in.x) + __ockl_sdot8(n, n, n, true);
  const float x = __ocml_remquo_f32(in.x, __ocml_cvtrtz_f32_s64(id), in.whole) + __builtin_amdgcn_rsqf(in.x);
  printf("%d %s %f", n, "text", __ockl_wfred_max_f64(__ocml_len3_f32(x, __ocml_native_exp_f32(x), 1)));
}
