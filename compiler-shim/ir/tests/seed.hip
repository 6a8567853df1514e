// A little of everything that the reader takes, for the mutation test to damage.
extern "C" {
__device__ unsigned __rosehip_thread_idx_x();
__device__ void __rosehip_barrier();
__device__ unsigned __rosehip_shuffle_xor_sync(unsigned, unsigned, unsigned, unsigned);
__device__ unsigned __rosehip_ballot(unsigned);
__device__ unsigned __rosehip_f16x2_fma(unsigned, unsigned, unsigned);
__device__ float __rosehip_add_rn_f32(float, float);
__device__ void __rosehip_assert_fail(const char*, const char*, unsigned, const char*);
__device__ int printf(const char*, ...);
}

typedef short Shorts __attribute__((ext_vector_type(4)));
struct Input {
  char tag;
  const float* values;
  int bits : 20;
};
struct Base {
  __device__ virtual int step(int x) { return x < 2 ? x : step(x - 1) + step(x - 2); }
};

__device__ int table[3] = {1, 2, 3};
__device__ int* cursor = table + 1;

__global__ void memory(float* __restrict__ out, Input input, Shorts shorts, bool verbose, long count) {
  extern __shared__ float dynamic[];
  __shared__ volatile int fixed[32];
  const unsigned t = __rosehip_thread_idx_x();
  int own[40] = {};
  own[t % 40] = *cursor / input.bits;
  for (long i = t; i < count; i += 7) dynamic[i] = input.values[i] * 2 + __builtin_sqrtf(own[i % 40]);
  fixed[t % 32] += shorts[t % 4] + __builtin_bit_cast(long, shorts* shorts);
  __rosehip_barrier();
  __hip_atomic_fetch_add(out, __rosehip_add_rn_f32(dynamic[1], (_Float16)fixed[0]), __ATOMIC_ACQ_REL, 4);
  if (verbose) printf("%s %f\n", &input.tag, out[1]);
}

__global__ void control(unsigned* out, Base* object) {
  Base own;
  unsigned t = __rosehip_thread_idx_x();
  switch (t % 4) {
  case 0: return;
  case 1: t = (object ? object : &own)->step(t); break;
  case 2: t = __rosehip_shuffle_xor_sync(0xff, t, 1, 32); break;
  default: __rosehip_assert_fail("false", "seed.hip", 1, "control");
  }
  while (t < 100) t += __rosehip_ballot(t & 1) + __builtin_rotateleft32(t, *out);
  *out = __rosehip_f16x2_fma(t, t, (unsigned _BitInt(80))t * out[1] * out[2] >> 50);
}
