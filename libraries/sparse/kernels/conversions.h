// The kernels that src/conversions.rs launches. They take values of any type, by their size.
#pragma once

#include "entries.h"

// Calls `action` with a zero of the words that an element is made of, and their number.
template <class Action> INLINE void in_words(i64 size, Action action) {
  if (size == 1) return action((unsigned char)0, 1);
  if (size == 2) return action((unsigned short)0, 1);
  action(0u, int(size / 4));
}

// With no source, it stores a zero.
INLINE void copy_element(i64 size, void* to, i64 to_index, const void* from, i64 from_index) {
  in_words(size, [&](auto zero, int words) {
    using Word = decltype(zero);
    for (int i = 0; i < words; i++)
      static_cast<Word*>(to)[to_index * words + i] =
          from ? static_cast<const Word*>(from)[from_index * words + i] : zero;
  });
}

struct Rewriting {
  Entries from, to;
  const i64* places;
  i64 size;
};

INLINE void write_arrays(const Rewriting& it) {
  const Entries &from = it.from, &to = it.to;
  FOR_THREADS(i, to.major.address && to.layout == COMPRESSED ? to.rows + 1 : 0)
  to.major.set(i, from.start(i) + to.base);
  FOR_THREADS(i, to.count) {
    if (to.major.address && to.layout == COORDINATES) to.major.set(i, from.row(i) + to.base);
    if (to.minor.address) to.minor.set(i, from.column(i) + to.base);
    if (to.values) copy_element(it.size, to.values, i, from.values, it.places ? it.places[i] : i);
  }
}

template <bool Transposes> INLINE void write_keys(const Rewriting& it) {
  FOR_THREADS(i, it.to.count) {
    const i64 row = it.from.row(i), column = it.from.column(i);
    it.to.major.set(i, Transposes ? key_of(column, row) : key_of(row, column));
    if (it.to.values) copy_element(it.size, it.to.values, i, it.from.values, i);
  }
}

INLINE void write_places(const Entries& it) { FOR_THREADS(i, it.count) it.major.set(i, i); }

struct Exchange {
  Entries sparse;
  Matrix dense;
  Indices starts;
  i64 size;

  // A float's zero may have either sign.
  INLINE bool is_zero(i64 row, i64 column) const {
    const bool is_integer = dense.type == HIP_R_8I || dense.type == HIP_R_32I;
    const bool is_double = dense.type == HIP_R_64F || dense.type == HIP_C_64F;
    unsigned bits = 0;
    in_words(size, [&](auto zero, int words) {
      using Word = decltype(zero);
      for (int i = 0; i < words; i++) {
        const bool has_sign = !is_integer && (!is_double || i % 2);
        bits |= Word(static_cast<const Word*>(dense.data)[dense.index(row, column) * words + i] << has_sign);
      }
    });
    return !bits;
  }
};

template <bool ToDense> INLINE void exchange(const Exchange& it) {
  FOR_THREADS(i, it.sparse.count) {
    const i64 row = it.sparse.row(i), column = it.sparse.column(i), index = it.dense.index(row, column);
    if (!it.sparse.has(row, column)) continue;
    ToDense ? copy_element(it.size, it.dense.data, index, it.sparse.values, i)
            : copy_element(it.size, it.sparse.values, i, it.dense.data, index);
  }
}

INLINE void write_zeros(const Exchange& it) {
  for_elements(it.dense, 1, [&](i64, i64 row, i64 column) {
    copy_element(it.size, it.dense.data, it.dense.index(row, column), nullptr, 0);
  });
}

INLINE void count_in_rows(const Exchange& it) {
  FOR_THREADS(row, it.sparse.rows) {
    i64 count = 0;
    for (i64 column = 0; row < it.dense.rows && column < it.dense.columns; column++)
      count += !it.is_zero(row, column);
    it.starts.set(row, count);
  }
}

INLINE void collect_in_rows(const Exchange& it) {
  FOR_THREADS(row, it.dense.rows) {
    for (i64 column = 0, entry = it.starts.get(row); column < it.dense.columns && entry < it.sparse.count;
         column++) {
      if (it.is_zero(row, column)) continue;
      it.sparse.minor.set(entry, column + it.sparse.base);
      copy_element(it.size, it.sparse.values, entry++, it.dense.data, it.dense.index(row, column));
    }
  }
}

DEFINE(rewrite, Rewriting, write_arrays)
DEFINE(make_keys, Rewriting, write_keys<false>)
DEFINE(make_transposed_keys, Rewriting, write_keys<true>)
DEFINE(count_up, Entries, write_places)
DEFINE(gather, Exchange, exchange<false>)
DEFINE(scatter, Exchange, exchange<true>)
DEFINE(clear, Exchange, write_zeros)
DEFINE(count_nonzeros, Exchange, count_in_rows)
DEFINE(collect_nonzeros, Exchange, collect_in_rows)
