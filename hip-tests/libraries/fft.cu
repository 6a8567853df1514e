// cuFFT against the definition, over seeded random shapes and layouts, and its statuses.
// With an argument, only floats are tried.
// NEEDS: libraries
// FLAGS: -lcufft
// TIMEOUT: 200
// RUN: [cpu intel system]
// RUN: [cpu system] ROSEHIP_ENGINES=0
// RUN: [intel pocl pocl-debian level-zero] ROSEHIP_ENGINES=0 floats
#include <cufftXt.h>

#include <array>

#include "parts/numbers.h"

// The batch, and three axes.
using Four = std::array<int, 4>;

template <class Action> static void for_places(const Four& sizes, Action action) {
  for (int i = 0; i < sizes[0] * sizes[1] * sizes[2] * sizes[3]; i++)
    action(i, Four{i / sizes[3] / sizes[2] / sizes[1], i / sizes[3] / sizes[2] % sizes[1],
                   i / sizes[3] % sizes[2], i % sizes[3]});
}

static std::vector<Number> by_definition(std::vector<Number> numbers, const Four& sizes, int sign) {
  for (int axis = 3, step = 1; axis > 0; step *= sizes[axis--]) {
    const int n = sizes[axis];
    std::vector<Number> roots, next(numbers.size());
    for (int k = 0; k < n; k++) roots.push_back(std::polar(1., sign * 2 * M_PI * k / n));
    for_places(sizes, [&](int i, const Four& at) {
      for (int k = 0; k < n; k++) next[i] += numbers[i + (k - at[axis]) * step] * roots[k * at[axis] % n];
    });
    numbers = next;
  }
  return numbers;
}

// Where one side's numbers lie.
struct Layout {
  Four stored;
  int parts, embed[3], stride = 1, distance;

  Layout(Four sizes, bool is_real, bool is_half, bool is_padded) : stored(sizes), parts(is_real ? 1 : 2) {
    if (is_half) stored[3] = sizes[3] / 2 + 1;
    std::copy_n(&stored[1], 3, embed);
    if (is_padded) embed[2] = 2 * (sizes[3] / 2 + 1);
    distance = embed[0] * embed[1] * embed[2];
  }
  // Leaves gaps, or interleaves the batch.
  void spread(int rank) {
    for (int axis = 3 - rank; axis < 3; axis++) embed[axis] += pick(0, 2);
    const bool interleaves = pick(0, 1);
    stride = interleaves ? stored[0] : pick(1, 2);
    distance = interleaves ? 1 : embed[0] * embed[1] * embed[2] * stride + pick(0, 3);
  }
  int index(const Four& at) const {
    return parts * (at[0] * distance + ((at[1] * embed[1] + at[2]) * embed[2] + at[3]) * stride);
  }
  int span() const { return parts * (stored[0] * distance + embed[0] * embed[1] * embed[2] * stride); }
};

template <class R> static void transform(cufftType type, int round) {
  const bool from_real = type == CUFFT_R2C || type == CUFFT_D2Z,
             to_real = type == CUFFT_C2R || type == CUFFT_Z2D;
  const int rank = round % 3 + 1, sign = from_real ? -1 : to_real ? 1 : one_of({-1, 1});
  const bool in_place = round / 3 % 3 == 1, is_spread = round / 3 % 3 == 2;
  Four sizes = {pick(1, 3), 1, 1, 1};
  for (int axis = 4 - rank; axis < 4; axis++)
    sizes[axis] = rank == 1 ? one_of({pick(1, 70), 210, 512, 257}) : pick(2, rank == 2 ? 35 : 12);
  Layout from(sizes, from_real, to_real, from_real && in_place),
      to(sizes, to_real, from_real, to_real && in_place);
  if (is_spread) from.spread(rank), to.spread(rank);

  // What is to become real numbers must be the transform of some.
  std::vector<Number> input(sizes[0] * sizes[1] * sizes[2] * sizes[3]);
  for (Number& z : input) z = from_real || to_real ? any_number<R>() : any_number<cuComplex>();
  if (to_real) input = by_definition(input, sizes, -1);
  const std::vector<Number> wanted = by_definition(input, sizes, sign);
  std::vector<R> given(std::max(from.span(), to.span()), R(77));
  Buffer<R> other(given);
  for_places(sizes, [&](int i, const Four& at) {
    if (at[3] >= from.stored[3]) return;
    given[from.index(at)] = input[i].real();
    if (!from_real) given[from.index(at) + 1] = input[i].imag();
  });
  Buffer<R> source(given), &target = in_place ? source : other;

  cufftHandle plan;
  CHECK_HIP(cufftPlanMany(&plan, rank, &sizes[4 - rank], is_spread ? from.embed + 3 - rank : nullptr,
                          from.stride, from.distance, is_spread ? to.embed + 3 - rank : nullptr, to.stride,
                          to.distance, type, sizes[0]));
  CHECK_HIP(cufftXtExec(plan, source.data, target.data, sign));
  CHECK_HIP(cufftDestroy(plan));

  std::vector<R> found = target.read();
  double largest = 0;
  for (Number z : wanted) largest = fmax(largest, abs(z));
  for_places(sizes, [&](int i, const Four& at) {
    if (at[3] >= to.stored[3]) return;
    const Number z(found[to.index(at)], to_real ? 0 : found[to.index(at) + 1]);
    if (!(abs(z - wanted[i]) <= largest * (sizeof(R) == 4 ? 3e-6 : 1e-13)))
      CHECK_FAIL("type %#x, round %d, %d of %d x %d x %d: number %d is %g%+gi, not %g%+gi", type, round,
                 sizes[0], sizes[1], sizes[2], sizes[3], i, z.real(), z.imag(), wanted[i].real(),
                 wanted[i].imag());
    std::fill_n(&found[to.index(at)], to.parts, R(77));
  });
  if (!in_place) CHECK(std::count(found.begin(), found.end(), R(77)) == long(found.size()));
  if (!in_place && !to_real) CHECK(source.read() == given);
}

// A wave becomes one peak, in a graph, and comes back. There are enough lines for several threads.
static void round_trip() {
  const int rows = 300, columns = 256, count = rows * columns;
  std::vector<float> wave(count);
  for (int i = 0; i < count; i++)
    wave[i] = cos(2 * M_PI * (i / columns * 7. / rows + i % columns * 5. / columns));
  Buffer<float> real(wave);
  Buffer<cuComplex> spectrum(std::vector<cuComplex>(rows * (columns / 2 + 1)));
  cufftHandle there, back;
  size_t size;
  CHECK_HIP(cufftPlan2d(&there, rows, columns, CUFFT_R2C));
  CHECK_HIP(cufftCreate(&back));
  CHECK_HIP(cufftMakePlan2d(back, rows, columns, CUFFT_C2R, &size));
  in_a_graph(1, [&](cudaStream_t stream) {
    CHECK_HIP(cufftSetStream(there, stream));
    CHECK_HIP(cufftExecR2C(there, real.data, spectrum.data));
  });
  CHECK(fabs(spectrum.read()[7 * (columns / 2 + 1) + 5].x / count - .5) < 1e-5);
  CHECK_HIP(cufftExecC2R(back, spectrum.data, real.data));
  const std::vector<float> found = real.read();
  for (int i = 0; i < count; i++) CHECK(fabs(found[i] / count - wave[i]) < 1e-5);
  CHECK_HIP(cufftDestroy(there));
  CHECK_HIP(cufftDestroy(back));
}

static void statuses() {
  cufftHandle plan;
  int sizes[] = {4, 4, 4, 4}, narrow[] = {4, 2};
  Buffer<cuComplex> data(std::vector<cuComplex>(16, {1, 0}));
  CHECK_ERROR(cufftPlan1d(&plan, 0, CUFFT_C2C, 1), CUFFT_INVALID_SIZE);
  CHECK_ERROR(cufftPlan1d(&plan, 8, CUFFT_C2C, 0), CUFFT_INVALID_SIZE);
  if (IS_OURS) CHECK_ERROR(cufftPlan3d(&plan, 8, -1, 8, CUFFT_C2C), CUFFT_INVALID_SIZE);
  CHECK_ERROR(cufftPlan1d(&plan, 8, cufftType(1), 1), CUFFT_INVALID_TYPE);
  CHECK_ERROR(cufftPlan1d(nullptr, 8, CUFFT_C2C, 1), CUFFT_INVALID_VALUE);
  CHECK_ERROR(cufftPlanMany(&plan, 4, sizes, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 1),
              CUFFT_INVALID_VALUE);
  if (IS_OURS)
    CHECK_ERROR(cufftPlanMany(&plan, 2, sizes, sizes, 1, 16, narrow, 1, 16, CUFFT_C2C, 1),
                CUFFT_INVALID_VALUE);
  CHECK_ERROR(cufftPlanMany(&plan, 2, sizes, sizes, 0, 16, sizes, 1, 16, CUFFT_C2C, 1), CUFFT_INVALID_VALUE);
  CHECK_HIP(cufftCreate(&plan));
  CHECK_ERROR(cufftExecC2C(plan, data.data, data.data, CUFFT_FORWARD), CUFFT_INVALID_PLAN);
  CHECK_HIP(cufftDestroy(plan));
  CHECK_HIP(cufftPlan1d(&plan, 8, CUFFT_C2C, 1));
  if (IS_OURS) CHECK_ERROR(cufftExecC2C(plan, nullptr, data.data, CUFFT_FORWARD), CUFFT_INVALID_VALUE);
  CHECK_ERROR(cufftExecC2C(plan, data.data, data.data, 0), CUFFT_INVALID_VALUE);
  if (IS_OURS) CHECK_ERROR(cufftExecR2C(plan, &data.data->x, data.data), CUFFT_INVALID_VALUE);
  CHECK_EQ(data.read()[0].x, 1);
  CHECK_HIP(cufftDestroy(plan));
  CHECK_ERROR(cufftDestroy(plan), CUFFT_INVALID_PLAN);
}

int main(int count, char**) {
  for (int round = 0; round < 27; round++) {
    for (cufftType type : {CUFFT_C2C, CUFFT_R2C, CUFFT_C2R}) transform<float>(type, round);
    for (cufftType type : {CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D})
      if (count == 1) transform<double>(type, round);
  }
  round_trip();
  statuses();
}
