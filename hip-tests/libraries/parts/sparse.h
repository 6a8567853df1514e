// Dense and sparse matrices on the host and on the device, for the tests of cuSPARSE.
#pragma once

#include <cuda_fp16.h>
#include <cusparse.h>

#include "numbers.h"

static cusparseHandle_t handle;
// It is large enough for any call here.
static void* workspace;
constexpr size_t WORKSPACE = 1 << 22;

template <class T>
constexpr cudaDataType type_of = sizeof(T) == 2    ? CUDA_R_16F
                                 : sizeof(T) == 4  ? CUDA_R_32F
                                 : sizeof(T) == 16 ? CUDA_C_64F
                                 : is_complex<T>   ? CUDA_C_32F
                                                   : CUDA_R_64F;

// Calls a function that takes a workspace, after asking for its size.
#define WITH_WORKSPACE(ask, function, ...)                                                                   \
  do {                                                                                                       \
    size_t size;                                                                                             \
    CHECK_HIP(cusparse##ask##_bufferSize(handle, __VA_ARGS__, &size));                                       \
    CHECK(size <= WORKSPACE);                                                                                \
    CHECK_HIP(cusparse##function(handle, __VA_ARGS__, workspace));                                           \
  } while (0)

// A matrix on the host, by rows.
struct Plain {
  int rows, columns;
  std::vector<Number> all = std::vector<Number>(rows * columns);

  Number& operator()(int i, int j) { return all[i * columns + j]; }
  Number operator()(int i, int j) const { return all[i * columns + j]; }
  Plain after(cusparseOperation_t operation) const {
    if (operation == CUSPARSE_OPERATION_NON_TRANSPOSE) return *this;
    Plain other{columns, rows};
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++)
        other(j, i) = operation == CUSPARSE_OPERATION_TRANSPOSE ? (*this)(i, j) : conj((*this)(i, j));
    return other;
  }
};

template <class T> static Plain any_matrix(int rows, int columns, int percent = 100) {
  Plain matrix{rows, columns};
  for (Number& z : matrix.all) z = pick(1, 100) <= percent ? any_number<T>() : 0;
  matrix.all[pick(0, rows * columns - 1)] = 1;
  return matrix;
}

static Plain product(Number alpha, const Plain& a, const Plain& b, Number beta, Plain c) {
  for (int i = 0; i < c.rows; i++)
    for (int j = 0; j < c.columns; j++) {
      c(i, j) *= beta;
      for (int k = 0; k < a.columns; k++) c(i, j) += alpha * a(i, k) * b(k, j);
    }
  return c;
}

template <class T> static void expect(int line, const Buffer<T>& buffer, const std::vector<T>& wanted) {
  const double tolerance = sizeof(T) == 2 ? 4e-3 : type_of<T> == CUDA_R_64F || sizeof(T) == 16 ? 1e-13 : 1e-5;
  const std::vector<T> found = buffer.read();
  CHECK_EQ(found.size(), wanted.size());
  for (size_t i = 0; i < found.size(); i++) {
    const Number z = to_number(found[i]), other = to_number(wanted[i]);
    if (!(abs(z - other) <= tolerance * (1 + abs(other))))
      CHECK_FAIL("line %d, type %d: number %zu is %g%+gi, not %g%+gi", line, type_of<T>, i, z.real(),
                 z.imag(), other.real(), other.imag());
  }
}

// A dense matrix on the device, with gaps. If it has one column, it is a vector too.
template <class T> struct Dense {
  bool by_rows;
  int ld;
  Buffer<T> values;
  cusparseDnMatDescr_t matrix;
  cusparseDnVecDescr_t vector;

  std::vector<T> laid_out(const Plain& plain) const {
    std::vector<T> all(ld * (by_rows ? plain.rows : plain.columns), from<T>(77));
    for (int i = 0; i < plain.rows; i++)
      for (int j = 0; j < plain.columns; j++) all[by_rows ? i * ld + j : j * ld + i] = from<T>(plain(i, j));
    return all;
  }
  Dense(const Plain& plain, bool by_rows)
      : by_rows(by_rows), ld((by_rows ? plain.columns : plain.rows) + pick(0, 2)), values(laid_out(plain)) {
    CHECK_HIP(cusparseCreateDnMat(&matrix, plain.rows, plain.columns, ld, values.data, type_of<T>,
                                  by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    CHECK_HIP(cusparseCreateDnVec(&vector, plain.rows, values.data, type_of<T>));
  }
  ~Dense() { cusparseDestroyDnMat(matrix), cusparseDestroyDnVec(vector); }
  void holds(int line, const Plain& plain) const { expect(line, values, laid_out(plain)); }
};

// The arrays of a sparse matrix with the nonzeros of `pattern`, on the host.
template <class T, class Index> struct Arrays {
  std::vector<Index> major, minor;
  std::vector<T> values;

  Arrays(const Plain& pattern, const Plain& plain, cusparseFormat_t format, int base) {
    const auto order =
        format == CUSPARSE_FORMAT_CSC ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
    const Plain where = pattern.after(order), what = plain.after(order);
    if (format != CUSPARSE_FORMAT_COO) major.push_back(base);
    for (int i = 0; i < where.rows; i++) {
      for (int j = 0; j < where.columns; j++) {
        if (where(i, j) == 0.) continue;
        minor.push_back(j + base), values.push_back(from<T>(what(i, j)));
        if (format == CUSPARSE_FORMAT_COO) major.push_back(i + base);
      }
      if (format != CUSPARSE_FORMAT_COO) major.push_back(minor.size() + base);
    }
  }
};

template <class T, class Index = int> struct Sparse {
  Arrays<T, Index> host;
  Buffer<Index> major, minor;
  Buffer<T> values;
  int count;
  cusparseSpMatDescr_t matrix;

  // A blank one has the room for that matrix, and a descriptor that does not know its entries yet.
  Sparse(const Plain& plain, cusparseFormat_t format, int base, bool is_blank = false)
      : host(plain, plain, format, base), major(host.major), minor(host.minor), values(host.values),
        count(host.minor.size()) {
    const auto index = sizeof(Index) == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    const auto first = cusparseIndexBase_t(base);
    const auto known = [&](void* data) { return is_blank ? nullptr : data; };
    if (is_blank) blank(major), blank(minor), blank(values);
    if (format == CUSPARSE_FORMAT_COO)
      CHECK_HIP(cusparseCreateCoo(&matrix, plain.rows, plain.columns, is_blank ? 0 : count, known(major.data),
                                  known(minor.data), known(values.data), index, first, type_of<T>));
    else
      CHECK_HIP((format == CUSPARSE_FORMAT_CSR ? cusparseCreateCsr : cusparseCreateCsc)(
          &matrix, plain.rows, plain.columns, is_blank ? 0 : count, major.data, known(minor.data),
          known(values.data), index, index, first, type_of<T>));
  }
  ~Sparse() { cusparseDestroySpMat(matrix); }
  template <class Element> static void blank(Buffer<Element>& buffer) {
    CHECK_HIP(cudaMemset(buffer.data, 0xff, buffer.count * sizeof(Element)));
  }
  // Once a call has counted the entries of a blank one.
  void attach() {
    int64_t rows, columns, entries;
    cusparseFormat_t format;
    CHECK_HIP(cusparseSpMatGetSize(matrix, &rows, &columns, &entries));
    CHECK_HIP(cusparseSpMatGetFormat(matrix, &format));
    CHECK_EQ(entries, count);
    const auto set = format == CUSPARSE_FORMAT_COO   ? cusparseCooSetPointers
                     : format == CUSPARSE_FORMAT_CSR ? cusparseCsrSetPointers
                                                     : cusparseCscSetPointers;
    CHECK_HIP(set(matrix, major.data, minor.data, values.data));
  }
  void is_whole(int line) const {
    if (major.read() != host.major || minor.read() != host.minor)
      CHECK_FAIL("line %d: the indices differ", line);
    expect(line, values, host.values);
  }
};

// A factor, which is passed as the handle's pointer mode asks.
template <class T> struct Factor {
  Number value = any_number<T>();
  T host = from<T>(value);
  Buffer<T> device{{host}};

  operator const void*() const {
    cusparsePointerMode_t mode;
    CHECK_HIP(cusparseGetPointerMode(handle, &mode));
    return mode == CUSPARSE_POINTER_MODE_HOST ? &host : device.data;
  }
};

const auto PLAIN = CUSPARSE_OPERATION_NON_TRANSPOSE;

template <class T> static cusparseOperation_t any_operation() {
  return cusparseOperation_t(pick(0, is_complex<T> ? 2 : 1));
}
