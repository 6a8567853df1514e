// A sparse matrix in any format. src/entries.rs lays out the same structs, and describes their fields.
//
// An index that lies outside its matrix is passed over, so that a faulty one never leads to other memory.
#pragma once

#include "matrix.h"

struct Indices {
  void* address;
  bool is_wide;

  INLINE i64 get(i64 at) const {
    return is_wide ? static_cast<i64*>(address)[at] : static_cast<int*>(address)[at];
  }

  INLINE void set(i64 at, i64 value) const {
    if (is_wide)
      static_cast<i64*>(address)[at] = value;
    else
      static_cast<int*>(address)[at] = int(value);
  }
};

enum Layout : int { COMPRESSED, COORDINATES, KEYS, VECTOR };

// An index that does not fit becomes -1, so that it stays outside.
INLINE i64 key_of(i64 row, i64 column) {
  const auto half = [](i64 index) -> unsigned long long {
    return unsigned(index == int(index) ? index : -1);
  };
  return i64(half(row) << 32 | half(column));
}

// The first number below `end` for which `is_past` holds, or else `end`.
template <class Test> INLINE i64 first_past(i64 end, Test is_past) {
  i64 start = 0;
  while (start < end) {
    const i64 middle = (start + end) >> 1;
    is_past(middle) ? end = middle : start = middle + 1;
  }
  return start;
}

// Rows, columns and entries are counted from 0 here.
struct Entries {
  Indices major, minor;
  void* values;
  i64 rows, columns, count, batch_strides[2];
  Layout layout;
  int base, type;
  bool conjugate;

  INLINE i64 major_at(i64 at, i64 batch) const {
    const i64 number = major.get(at + batch * batch_strides[0]);
    return layout == KEYS ? number >> 32 : number - base;
  }

  INLINE i64 row(i64 entry, i64 batch = 0) const {
    if (layout == COMPRESSED)
      return first_past(rows, [&](i64 row) { return major_at(row + 1, batch) > entry; });
    return layout == VECTOR ? 0 : major_at(entry, batch);
  }

  INLINE i64 column(i64 entry, i64 batch = 0) const {
    return layout == KEYS ? int(major.get(entry)) : minor.get(entry + batch * batch_strides[1]) - base;
  }

  // The first entry of a row. Coordinates must be sorted for it.
  INLINE i64 start(i64 row, i64 batch = 0) const {
    if (layout == VECTOR || count == 0) return row ? count : 0;
    if (layout == COMPRESSED) return min(max(major_at(row, batch), 0ll), count);
    return first_past(count, [&](i64 entry) { return major_at(entry, batch) >= row; });
  }

  INLINE bool has(i64 row, i64 column) const {
    return row >= 0 && row < rows && column >= 0 && column < columns;
  }

  template <class T> INLINE T value(i64 entry, i64 batch = 0) const {
    return conjugate_if(conjugate, load<T>(values, type, entry + batch * batch_strides[1]));
  }
};
