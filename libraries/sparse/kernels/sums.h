// The kernels that src/sums.rs launches. A thread takes a row.
#pragma once

#include "entries.h"

// c = alpha a + beta b.
struct Sum {
  Scalar alpha, beta;
  Entries a, b, c;

  // Calls `action(column, entry of a, entry of b)` for each column that either has in a row. The other's
  // entry is -1.
  template <class Action> INLINE void merge(i64 row, Action action) const {
    i64 i = a.start(row), j = b.start(row);
    for (const i64 end_a = a.start(row + 1), end_b = b.start(row + 1); i < end_a || j < end_b;) {
      const i64 of_a = i < end_a ? a.column(i) : __LONG_LONG_MAX__;
      const i64 of_b = j < end_b ? b.column(j) : __LONG_LONG_MAX__;
      action(min(of_a, of_b), of_a <= of_b ? i : -1, of_b <= of_a ? j : -1);
      i += of_a <= of_b, j += of_b <= of_a;
    }
  }
};

INLINE void count_in_sum(const Sum& it) {
  FOR_THREADS(row, it.c.rows + 1) {
    i64 count = 0;
    if (row < it.c.rows) it.merge(row, [&](i64, i64, i64) { count++; });
    it.c.major.set(row, count);
  }
}

template <class T> INLINE void add_merged(const Sum& it) {
  const T alpha = it.alpha.get<T>(), beta = it.beta.get<T>(), zero = make<T>(0);
  FOR_THREADS(row, it.c.rows) {
    i64 entry = it.c.start(row);
    const i64 end = it.c.start(row + 1);
    it.merge(row, [&](i64 column, i64 i, i64 j) {
      if (entry >= end) return;
      it.c.minor.set(entry, column + it.c.base);
      static_cast<T*>(it.c.values)[entry++] =
          (i < 0 ? zero : scaled(alpha, it.a.value<T>(i))) + (j < 0 ? zero : scaled(beta, it.b.value<T>(j)));
    });
  }
}

DEFINE(count_merged, Sum, count_in_sum)
DEFINE_FOR_FLOATS(add_merged, Sum)
