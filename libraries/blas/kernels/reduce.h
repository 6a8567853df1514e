// Reductions of vectors. Each block leaves a partial result, and a second launch of one block joins them, so
// the result does not depend on the order in which blocks run.
#pragma once

#include "matrix.h"

enum Kind : int { DOT, NORM, SUM_OF_MAGNITUDES, LARGEST, SMALLEST };

struct Reduction {
  Matrix x, y;
  void* partials;
  // How many partial results to join, in place of reading the vectors.
  i64 partial_count;
  // Null where the blocks are to leave partial results.
  void* result;
  int result_type;
  Kind kind;
};

// DOT has the real and the imaginary part in `sums`, and NORM the squares of middling, of large and of small
// numbers. A search has the best key there, and its place, counted from 1, in `place`.
template <class R> struct Partial {
  R sums[3];
  i64 place;
};

// Numbers past `large` or below its inverse are scaled by `shrink` or its inverse, so that no square is lost.
template <class R> constexpr R large = sizeof(R) == 4 ? R(0x1p40) : R(0x1p470);
template <class R> constexpr R shrink = sizeof(R) == 4 ? R(0x1p-88) : R(0x1p-560);

template <class R> INLINE Partial<R> square_of(R x) {
  const R size = fabs(x), down = size * shrink<R>, up = size / shrink<R>;
  if (size > large<R>) return {{0, down * down, 0}, 0};
  if (size < 1 / large<R>) return {{0, 0, up * up}, 0};
  return {{size * size, 0, 0}, 0};
}

template <class R> INLINE R root_of(const Partial<R>& squares) {
  const R middling = sqrt(squares.sums[0]), big = sqrt(squares.sums[1]) / shrink<R>,
          small = sqrt(squares.sums[2]) * shrink<R>;
  return hypot(big, hypot(middling, small));
}

template <class R> INLINE Partial<R> join(Kind kind, const Partial<R>& a, const Partial<R>& b) {
  if (kind < LARGEST) return {{a.sums[0] + b.sums[0], a.sums[1] + b.sums[1], a.sums[2] + b.sums[2]}, 0};
  const bool better = b.sums[0] > a.sums[0] || (b.sums[0] == a.sums[0] && b.place < a.place);
  const bool takes_b = !a.place || (b.place && better);
  return {{takes_b ? b.sums[0] : a.sums[0], 0, 0}, takes_b ? b.place : a.place};
}

template <class T, class R = Real<T>> INLINE Partial<R> term(const Reduction& it, i64 i) {
  const T x = it.x.get<T>(i, 0);
  if (it.kind == DOT) {
    const T product = x * it.y.get<T>(i, 0);
    return {{real(product), imaginary(product), 0}, 0};
  }
  if (it.kind == NORM) return join(NORM, square_of(real(x)), square_of(imaginary(x)));
  const R key = it.kind == SMALLEST ? -magnitude(x) : magnitude(x);
  return {{it.kind >= LARGEST && key != key ? R(-INFINITY) : key, 0, 0}, i + 1};
}

// A block reads one stretch of the vectors, which a CPU's caches can follow.
template <class T, class R = Real<T>> INLINE Partial<R> join_terms(const Reduction& it) {
  const i64 rounds = it.partial_count ? 0 : (it.x.rows - 1) / (i64(gridDim.x) * THREADS) + 1;
  Partial<R> own = {};
  for (i64 round = 0; round < rounds; round++) {
    const i64 i = (blockIdx.x * rounds + round) * THREADS + threadIdx.x;
    if (i < it.x.rows) own = join(it.kind, own, term<T>(it, i));
  }
  return own;
}

INLINE Reduction plain(Reduction it, Kind kind) {
  it.kind = kind, it.x.row_stride = it.y.row_stride = 1, it.x.flags = it.y.flags = 0;
  return it;
}

template <class T, class R = Real<T>> INLINE void reduce(const Reduction& it) {
  // Each field has an array of its own, in which a warp's elements are neighbours.
  __shared__ R sums[3][THREADS];
  __shared__ i64 places[THREADS];
  Partial<R>* const partials = static_cast<Partial<R>*>(it.partials);
  // What iterative solvers call has loops of its own, in which more is constant.
  const bool is_plain = it.x.row_stride == 1 && it.y.row_stride == 1 && it.x.flags == 0 && it.y.flags == 0;
  Partial<R> own = is_plain && it.kind == DOT    ? join_terms<T>(plain(it, DOT))
                   : is_plain && it.kind == NORM ? join_terms<T>(plain(it, NORM))
                                                 : join_terms<T>(it);
  FOR_THREADS(i, it.partial_count) own = join(it.kind, own, partials[i]);
  for (int half = THREADS / 2; half > 0; half /= 2) {
    const int at = threadIdx.x, other = at + half;
    if (at >= half && at < 2 * half)
      sums[0][at] = own.sums[0], sums[1][at] = own.sums[1], sums[2][at] = own.sums[2], places[at] = own.place;
    __syncthreads();
    if (at < half)
      own = join(it.kind, own, {{sums[0][other], sums[1][other], sums[2][other]}, places[other]});
  }
  if (threadIdx.x != 0) return;
  if (!it.result)
    partials[blockIdx.x] = own;
  else if (it.kind == DOT)
    store(it.result, it.result_type, 0, make<T>(own.sums[0], own.sums[1]));
  else if (it.kind < LARGEST)
    store(it.result, it.result_type, 0, it.kind == NORM ? root_of(own) : own.sums[0]);
  else if (it.result_type == HIP_R_64I)
    *static_cast<i64*>(it.result) = own.place;
  else
    *static_cast<int*>(it.result) = own.place;
}
