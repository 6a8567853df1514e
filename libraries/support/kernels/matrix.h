// The matrices and scalars that the kernels work on. src/matrix.rs lays out the same structs.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "numbers.h"

// Element `index` of an array of `type`, for arithmetic in T.
template <class T> INLINE T load(const void* data, int type, i64 index) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == HIP_R_16F) return __half2float(static_cast<const __half*>(data)[index]);
    if (type == HIP_R_16BF) return __bfloat162float(static_cast<const __hip_bfloat16*>(data)[index]);
  }
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, int>)
    if (type == HIP_R_8I) return static_cast<const signed char*>(data)[index];
  return static_cast<const T*>(data)[index];
}

template <class T> INLINE void store(void* data, int type, i64 index, T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == HIP_R_16F) return void(static_cast<__half*>(data)[index] = __float2half(value));
    if (type == HIP_R_16BF) return void(static_cast<__hip_bfloat16*>(data)[index] = __float2bfloat16(value));
  }
  static_cast<T*>(data)[index] = value;
}

enum : int {
  INDIRECT = 1,  // `data` points to a list with a pointer for each matrix of the batch
  CONJUGATE = 2, // each element is read as its conjugate
  UPPER = 4,     // only that triangle is stored; the other is zero, unless it mirrors this one
  LOWER = 8,
  SYMMETRIC = 16,
  HERMITIAN = 32,
  UNIT = 64, // the diagonal is 1, and is not stored
};

// A batch of matrices. Offsets and strides count elements.
struct Matrix {
  void* data;
  i64 rows, columns, offset, row_stride, column_stride, batch_stride;
  int type, flags;

  INLINE Matrix of_batch(i64 batch) const {
    Matrix one = *this;
    if (flags & INDIRECT) one.data = static_cast<void* const*>(data)[batch];
    one.offset += batch * batch_stride;
    return one;
  }

  INLINE bool stores(i64 row, i64 column) const {
    return !(flags & (row > column ? UPPER : row < column ? LOWER : 0));
  }

  INLINE i64 index(i64 row, i64 column) const { return offset + row * row_stride + column * column_stride; }

  template <class T> INLINE T get(i64 row, i64 column) const {
    if (flags < CONJUGATE) return load<T>(data, type, index(row, column));
    const bool mirrored = !stores(row, column);
    if (mirrored && !(flags & (SYMMETRIC | HERMITIAN))) return make<T>(0);
    if (row == column && flags & UNIT) return make<T>(1);
    const T value = load<T>(data, type, mirrored ? index(column, row) : index(row, column));
    if (row == column && flags & HERMITIAN) return make<T>(real(value));
    return conjugate_if(bool(flags & CONJUGATE) != (mirrored && flags & HERMITIAN), value);
  }

  template <class T> INLINE void set(i64 row, i64 column, T value) const {
    store(data, type, index(row, column), row == column && flags & HERMITIAN ? make<T>(real(value)) : value);
  }
};

// A factor: in the device's memory, or else in `bits` as the kernel's own type of number.
struct Scalar {
  const void* pointer;
  unsigned long long bits[2];
  int type, conjugate;

  template <class T> INLINE T get() const {
    T value;
    if (!pointer)
      __builtin_memcpy(&value, bits, sizeof value);
    else if (type == HIP_C_32F || type == HIP_C_64F)
      value = load<T>(pointer, type, 0);
    else
      value = make<T>(load<Real<T>>(pointer, type, 0));
    return conjugate_if(conjugate, value);
  }
};

// Calls `action(batch, row, column)` for each element of a batch of matrices of this shape.
template <class Action> INLINE void for_elements(const Matrix& shape, i64 batches, Action action) {
  if (shape.columns == 1 && batches == 1) {
    FOR_THREADS(i, shape.rows) action(0, i, 0);
  } else {
    FOR_THREADS(i, shape.rows * shape.columns * batches) {
      i64 batch = i;
      const i64 row = split(batch, shape.rows), column = split(batch, shape.columns);
      action(batch, row, column);
    }
  }
}
