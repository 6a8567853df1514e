// cuRAND's generators, on the host and in kernels. The digests are of the numbers that NVIDIA's own library
// gives.
// DEVICES: once
// NEEDS: libraries
// FLAGS: -lcurand
// TIMEOUT: 120
#include <curand_kernel.h>

#include <vector>

#include "check.h"

constexpr unsigned long long SEED = 0x123456789abcdef;

// Whole numbers must agree exactly, and the others closely: the sum of each times a weight that changes with
// its place.
struct Digest {
  unsigned bits = 0;
  double weighted = 0, count = 0;

  __host__ __device__ void add(unsigned x) { bits = bits * 31 + x; }
  __host__ __device__ void add(unsigned long long x) { add(unsigned(x)), add(unsigned(x >> 32)); }
  __host__ __device__ void add(double x) { weighted += x * (1 + int(count++) % 7); }
  __host__ __device__ void add(float x) { add(double(x)); }
  template <class T, class... More> __host__ __device__ void add(T x, T y, More... more) {
    add(x), add(y, more...);
  }

  void expect(const char* what, unsigned wanted_bits, double wanted) const {
    if (bits != wanted_bits || !(fabs(weighted - wanted) <= 1e-3 + 2e-7 * count))
      CHECK_FAIL("%s gave %#x, %.4f", what, bits, weighted);
  }
};

template <class T> static T* on_device(size_t count) {
  T* data;
  CHECK_HIP(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

template <class T, class... Parameters>
static std::vector<T> generate(curandGenerator_t generator,
                               curandStatus_t (*function)(curandGenerator_t, T*, size_t, Parameters...),
                               size_t count, std::common_type_t<Parameters>... parameters) {
  std::vector<T> numbers(count);
  T* data = on_device<T>(count);
  CHECK_HIP(function(generator, data, count, parameters...));
  CHECK_HIP(cudaMemcpy(numbers.data(), data, count * sizeof(T), cudaMemcpyDefault));
  CHECK_HIP(cudaFree(data));
  return numbers;
}

// Each call goes on where the one before stopped. `count` is enough for the subsequences to have more than
// one turn.
static Digest from_the_host(curandRngType_t type, size_t count,
                            curandOrdering_t ordering = CURAND_ORDERING_PSEUDO_DEFAULT) {
  curandGenerator_t generator;
  CHECK_HIP(curandCreateGenerator(&generator, type));
  CHECK_HIP(curandSetGeneratorOrdering(generator, ordering));
  if (type < CURAND_RNG_QUASI_DEFAULT)
    CHECK_HIP(curandSetPseudoRandomGeneratorSeed(generator, SEED));
  else
    CHECK_HIP(curandSetQuasiRandomGeneratorDimensions(generator, 2));
  CHECK_HIP(curandSetGeneratorOffset(generator, 1000003));
  Digest digest;
  const auto add = [&](const auto& numbers) {
    for (auto number : numbers) digest.add(number);
  };
  const auto add_bits = [&] {
    type == CURAND_RNG_QUASI_SOBOL64 ? add(generate(generator, curandGenerateLongLong, count))
                                     : add(generate(generator, curandGenerate, count));
  };
  add(generate(generator, curandGenerateUniform, 6));
  add_bits();
  add(generate(generator, curandGenerateNormal, count, 1, 2));
  add(generate(generator, curandGenerateUniformDouble, count));
  add(generate(generator, curandGenerateNormalDouble, 10, 1, 2));
  add(generate(generator, curandGenerateLogNormal, 10, 0, .5));
  add(generate(generator, curandGenerateLogNormalDouble, 10, 0, .5));
  add_bits();
  CHECK_HIP(curandDestroyGenerator(generator));
  return digest;
}

template <class State> __device__ void draw_singles(State& state, Digest& digest) {
  digest.add(curand(&state));
  digest.add(curand_uniform(&state));
  digest.add(curand_uniform_double(&state));
  for (int i = 0; i < 3; i++) digest.add(curand_normal(&state));
  for (int i = 0; i < 3; i++) digest.add(curand_normal_double(&state));
  digest.add(curand_log_normal(&state, 0, .5));
  digest.add(curand_log_normal_double(&state, 0, .5));
  skipahead(1234567u, &state);
  digest.add(curand(&state));
}

template <class State> __global__ void pseudo(Digest* result) {
  State state;
  Digest digest;
  for (unsigned long long seed : {0ull, SEED}) {
    curand_init(seed, seed >> 8, seed / 5, &state);
    draw_singles(state, digest);
  }
  const float2 pair = curand_normal2(&state);
  const double2 wide = curand_normal2_double(&state);
  digest.add(pair.x, pair.y), digest.add(wide.x, wide.y);
  skipahead_sequence(5, &state);
  digest.add(curand_poisson(&state, 7.5));
  if constexpr (std::is_same_v<State, curandStatePhilox4_32_10_t>) {
    const uint4 bits = curand4(&state);
    const float4 uniform = curand_uniform4(&state), normal = curand_normal4(&state);
    const double2 fine = curand_uniform2_double(&state);
    digest.add(bits.x, bits.y, bits.z, bits.w), digest.add(uniform.x, uniform.w, normal.y, normal.z),
        digest.add(fine.x, fine.y);
  }
  *result = digest;
}

template <class State, class Word> __global__ void quasi(Digest* result, Word* directions) {
  State state;
  Digest digest;
  curand_init(directions, 77, &state);
  digest.add(curand(&state));
  digest.add(curand_uniform(&state));
  digest.add(curand_uniform_double(&state));
  skipahead(1234575u, &state);
  digest.add(curand(&state));
  curand_init(directions, 0, &state);
  digest.add(curand_normal(&state));
  *result = digest;
}

template <class... Arguments>
static Digest from_a_kernel(void (*kernel)(Digest*, Arguments...), Arguments... arguments) {
  Digest *result = on_device<Digest>(1), digest;
  kernel<<<1, 1>>>(result, arguments...);
  CHECK_HIP(cudaMemcpy(&digest, result, sizeof digest, cudaMemcpyDefault));
  return digest;
}

template <class Word, int Bits> static Word* last_dimension(Word (*vectors)[Bits]) {
  Word* copy = on_device<Word>(Bits);
  CHECK_HIP(cudaMemcpy(copy, vectors[19999], sizeof *vectors, cudaMemcpyDefault));
  return copy;
}

static void poisson() {
  for (curandRngType_t type : {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_PHILOX4_32_10}) {
    curandGenerator_t generator;
    CHECK_HIP(curandCreateGenerator(&generator, type));
    for (double lambda : {.5, 30., 70., 1e5}) {
      const int count = 40000;
      double mean = 0, variance = 0;
      for (double x : generate(generator, curandGeneratePoisson, count, lambda))
        mean += x / count, variance += (x - lambda) * (x - lambda) / count;
      CHECK(fabs(mean - lambda) < 5 * sqrt(lambda / count) && fabs(variance / lambda - 1) < .05);
    }
  }
}

static void for_the_host_and_statuses() {
  curandGenerator_t generator;
  unsigned numbers[3];
  unsigned long long wide;
  float normals[3];
  CHECK_ERROR(curandCreateGenerator(&generator, curandRngType_t(55)), CURAND_STATUS_TYPE_ERROR);
  CHECK_ERROR(curandGenerate(nullptr, numbers, 1), CURAND_STATUS_NOT_INITIALIZED);
  CHECK_HIP(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT));
  CHECK_ERROR(curandGenerateNormal(generator, normals, 3, 0, 1), CURAND_STATUS_LENGTH_NOT_MULTIPLE);
  CHECK_ERROR(curandGenerateLongLong(generator, &wide, 1), CURAND_STATUS_TYPE_ERROR);
  CHECK_ERROR(curandSetQuasiRandomGeneratorDimensions(generator, 2), CURAND_STATUS_TYPE_ERROR);
  CHECK_ERROR(curandSetGeneratorOrdering(generator, CURAND_ORDERING_QUASI_DEFAULT),
              CURAND_STATUS_OUT_OF_RANGE);
  CHECK_ERROR(curandGeneratePoisson(generator, numbers, 1, -1), CURAND_STATUS_OUT_OF_RANGE);
  CHECK_HIP(curandSetPseudoRandomGeneratorSeed(generator, 7));
  CHECK_HIP(curandGenerate(generator, numbers, 3));
  CHECK(numbers[0] == 1294048771 && numbers[2] == 73050411);
  CHECK_HIP(curandDestroyGenerator(generator));
}

#define EXPECT(digest, ...) (digest).expect(#digest, __VA_ARGS__)

int main() {
  EXPECT(from_the_host(CURAND_RNG_PSEUDO_XORWOW, 10002), 0xb3cde32d, 58535.5272);
  EXPECT(from_the_host(CURAND_RNG_PSEUDO_MRG32K3A, 1002), 0xbb4f1587, 6106.6517);
  EXPECT(from_the_host(CURAND_RNG_PSEUDO_MRG32K3A, 10002, CURAND_ORDERING_PSEUDO_LEGACY), 0xec533873,
         59903.5894);
  EXPECT(from_the_host(CURAND_RNG_PSEUDO_PHILOX4_32_10, 300002), 0x5df57b39, 1789158.3396);
  EXPECT(from_the_host(CURAND_RNG_QUASI_SOBOL32, 1002, CURAND_ORDERING_QUASI_DEFAULT), 0xc9f1c000, 6153.2095);
  EXPECT(from_the_host(CURAND_RNG_QUASI_SOBOL64, 1002, CURAND_ORDERING_QUASI_DEFAULT), 0xe0820000, 6153.2095);

  curandDirectionVectors32_t* narrow;
  curandDirectionVectors64_t* wide;
  CHECK_HIP(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
  CHECK_HIP(curandGetDirectionVectors64(&wide, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
  EXPECT(from_a_kernel(pseudo<curandState>), 0xcc49f6e2, -13.1421);
  EXPECT(from_a_kernel(pseudo<curandStateMRG32k3a>), 0xac5a79ad, 44.3381);
  EXPECT(from_a_kernel(pseudo<curandStatePhilox4_32_10_t>), 0x8bca1df6, 31.2336);
  EXPECT(from_a_kernel(quasi<curandStateSobol32, unsigned>, last_dimension(narrow)), 0x9047a800, -18.2092);
  EXPECT(from_a_kernel(quasi<curandStateSobol64, unsigned long long>, last_dimension(wide)), 0x8447a800,
         -18.2092);

  poisson();
  for_the_host_and_statuses();
}
