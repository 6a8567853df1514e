// The kernels that src/solvers.rs launches. A thread takes a row.
#pragma once

#include "entries.h"
#include "levels.h"

// a c = alpha b, for a triangle a.
struct System {
  Levels levels;
  Scalar alpha;
  Entries a;
  const i64* places;
  Matrix b, c;
  bool has_diagonal;
};

template <class T> INLINE void solve(const System& it) {
  it.levels.for_each([&](i64 row, i64 column) {
    T rest = scaled(it.alpha.get<T>(), it.b.get<T>(row, column)), diagonal = make<T>(0);
    for (i64 entry = it.a.start(row), end = it.a.start(row + 1); entry < end; entry++) {
      const i64 k = it.a.column(entry);
      const T value = it.a.value<T>(it.places[entry]);
      k == row ? diagonal = diagonal + value : rest = rest - value * it.c.get<T>(k, column);
    }
    it.c.set(row, column, it.has_diagonal ? rest / diagonal : rest);
  });
}

// Of a matrix whose rows are sorted, in place.
struct Elimination {
  Levels levels;
  // A pivot whose size is at most `tolerance` is replaced by `boost`.
  Scalar tolerance, boost;
  Entries a;
  int* zero_pivot;

  // The first entry of a row that is not left of the diagonal, or else the row's end.
  INLINE i64 middle(i64 row) const {
    const i64 start = a.start(row);
    return start + first_past(a.start(row + 1) - start, [&](i64 i) { return a.column(start + i) >= row; });
  }

  INLINE bool is_diagonal(i64 row, i64 entry) const {
    return entry < a.start(row + 1) && a.column(entry) == row;
  }

  // Moves on from an entry, but not past the first one of `column`. A long row is searched, or else one full
  // row would cost its whole length for each of its entries.
  INLINE i64 towards(i64 column, i64 entry, i64 end) const {
    const i64 next = entry + 1, left = end - next;
    return next + first_past(left > 32 ? left : 0, [&](i64 i) { return a.column(next + i) >= column; });
  }

  // Calls `action(i, j)` for each pair of entries of one column, from two ranges.
  template <class Action> INLINE void for_pairs(i64 i, i64 end_i, i64 j, i64 end_j, Action action) const {
    while (i < end_i && j < end_j) {
      const i64 of_i = a.column(i), of_j = a.column(j);
      if (of_i == of_j)
        action(i++, j++);
      else if (of_i < of_j)
        i = towards(of_j, i, end_i);
      else
        j = towards(of_i, j, end_j);
    }
  }

  INLINE void report(i64 row) const { atomicMin(zero_pivot, int(row) + a.base); }
};

// A row whose pivot is zero or missing has no part in the later ones.
template <class T> INLINE void incomplete_lu(const Elimination& it) {
  T* const values = static_cast<T*>(it.a.values);
  it.levels.for_each([&](i64 row, i64) {
    const i64 middle = it.middle(row), end = it.a.start(row + 1);
    for (i64 entry = it.a.start(row); entry < middle; entry++) {
      const i64 k = it.a.column(entry);
      if (k < 0 || k >= row) continue;
      const i64 pivot = it.middle(k);
      if (!it.is_diagonal(k, pivot) || equals(values[pivot], 0)) continue;
      const T factor = values[entry] = values[entry] / values[pivot];
      it.for_pairs(entry + 1, end, pivot + 1, it.a.start(k + 1),
                   [&](i64 i, i64 j) { values[i] = values[i] - factor * values[j]; });
    }
    if (!it.is_diagonal(row, middle)) return;
    if (modulus(values[middle]) <= real(it.tolerance.get<T>())) values[middle] = it.boost.get<T>();
    if (equals(values[middle], 0)) it.report(row);
  });
}

// It reads and writes the lower triangle alone. A pivot that is not positive becomes zero.
template <class T> INLINE void incomplete_cholesky(const Elimination& it) {
  T* const values = static_cast<T*>(it.a.values);
  it.levels.for_each([&](i64 row, i64) {
    const i64 start = it.a.start(row), middle = it.middle(row);
    for (i64 entry = start; entry < middle + it.is_diagonal(row, middle); entry++) {
      const i64 k = it.a.column(entry);
      if (k < 0 || k > row) continue;
      const i64 pivot = it.middle(k);
      T rest = values[entry];
      it.for_pairs(start, entry, it.a.start(k), pivot,
                   [&](i64 i, i64 j) { rest = rest - values[i] * conjugate_if(true, values[j]); });
      if (k == row) {
        if (!(real(rest) > 0)) it.report(row);
        values[entry] = make<T>(real(rest) > 0 ? sqrt(real(rest)) : 0);
      } else if (it.is_diagonal(k, pivot) && !equals(values[pivot], 0)) {
        values[entry] = rest / values[pivot];
      }
    }
  });
}

DEFINE_FOR_FLOATS(solve, System)
DEFINE_FOR_FLOATS(incomplete_lu, Elimination)
DEFINE_FOR_FLOATS(incomplete_cholesky, Elimination)
