// cuSPARSE against dense loops, over seeded random matrices, and its statuses.
// With an argument, only floats are tried.
// NEEDS: libraries
// FLAGS: -lcusparse
// TIMEOUT: 200
// RUN: [cpu system]
// RUN: [system] ROSEHIP_ENGINES=0
// RUN: [intel pocl pocl-debian level-zero] floats
#include <numeric>

#include "parts/sparse.h"

// `Real` is the type of the arithmetic.
template <class T, class Real, class Index> static void products(cusparseFormat_t format) {
  const auto on_a = any_operation<T>(), on_b = any_operation<float>();
  const Plain a = any_matrix<T>(pick(1, 70), one_of({pick(1, 9), pick(1, 300)}), one_of({3, 40})),
              used = a.after(on_a);
  Sparse<T, Index> sparse(a, format, pick(0, 1));
  Factor<Real> alpha, beta;

  const Plain x = any_matrix<T>(used.columns, 1), y = any_matrix<T>(used.rows, 1);
  Dense<T> of_x(x, false), of_y(y, false);
  const auto exact = format == CUSPARSE_FORMAT_COO ? CUSPARSE_SPMV_COO_ALG2 : CUSPARSE_SPMV_CSR_ALG2;
  const auto algorithm =
      on_a == PLAIN && format != CUSPARSE_FORMAT_CSC && pick(0, 1) ? exact : CUSPARSE_SPMV_ALG_DEFAULT;
  WITH_WORKSPACE(SpMV, SpMV, on_a, alpha, sparse.matrix, of_x.vector, beta, of_y.vector, type_of<Real>,
                 algorithm);
  of_y.holds(__LINE__, product(alpha.value, used, x, beta.value, y));

  const int n = pick(1, 20);
  const Plain b = any_matrix<T>(used.columns, n), c = any_matrix<T>(used.rows, n);
  const bool by_rows = pick(0, 1);
  Dense<T> of_b(b.after(on_b), by_rows), of_c(c, by_rows);
  WITH_WORKSPACE(SpMM, SpMM, on_a, on_b, alpha, sparse.matrix, of_b.matrix, beta, of_c.matrix, type_of<Real>,
                 CUSPARSE_SPMM_ALG_DEFAULT);
  of_c.holds(__LINE__, product(alpha.value, used, b, beta.value, c));
}

template <class T, class Index> static void to_and_from_dense(cusparseFormat_t format) {
  const Plain a = any_matrix<T>(one_of({pick(1, 9), 300}), pick(1, 40), 20);
  Sparse<T, Index> sparse(a, format, pick(0, 1), true);
  Dense<T> dense(a, pick(0, 1)), back(any_matrix<T>(a.rows, a.columns), pick(0, 1));
  WITH_WORKSPACE(DenseToSparse, DenseToSparse_analysis, dense.matrix, sparse.matrix,
                 CUSPARSE_DENSETOSPARSE_ALG_DEFAULT);
  sparse.attach();
  CHECK_HIP(cusparseDenseToSparse_convert(handle, dense.matrix, sparse.matrix,
                                          CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, workspace));
  if (IS_OURS || format != CUSPARSE_FORMAT_COO) sparse.is_whole(__LINE__);
  WITH_WORKSPACE(SparseToDense, SparseToDense, sparse.matrix, back.matrix,
                 CUSPARSE_SPARSETODENSE_ALG_DEFAULT);
  back.holds(__LINE__, a);
}

template <class T> static void sampled_and_sparse_products() {
  const int m = pick(1, 40), n = pick(1, 40), depth = pick(1, 30);
  const Plain a = any_matrix<T>(m, depth, 20), b = any_matrix<T>(depth, n, 20), c = any_matrix<T>(m, n, 30);
  const auto on_b = any_operation<float>();
  Factor<T> alpha, beta;
  Dense<T> of_a(a, pick(0, 1)), of_b(b.after(on_b), pick(0, 1));
  Sparse<T> of_c(c, CUSPARSE_FORMAT_CSR, 0);
  WITH_WORKSPACE(SDDMM, SDDMM, PLAIN, on_b, alpha, of_a.matrix, of_b.matrix, beta, of_c.matrix, type_of<T>,
                 CUSPARSE_SDDMM_ALG_DEFAULT);
  expect(__LINE__, of_c.values,
         Arrays<T, int>(c, product(alpha.value, a, b, beta.value, c), CUSPARSE_FORMAT_CSR, 0).values);

  // An entry whose terms cancel is still stored.
  Plain pattern{m, n};
  for (int i = 0; i < m * n * depth; i++)
    pattern.all[i / depth] += abs(a(i / depth / n, i % depth) * b(i % depth, i / depth % n));
  Sparse<T> left(a, CUSPARSE_FORMAT_CSR, 0), right(b, CUSPARSE_FORMAT_CSR, 0),
      result(pattern, CUSPARSE_FORMAT_CSR, 0, true);
  result.host = {pattern, product(alpha.value, a, b, 0, c), CUSPARSE_FORMAT_CSR, 0};
  beta.host = from<T>(0);
  CHECK_HIP(cudaMemset(beta.device.data, 0, sizeof(T)));
  cusparseSpGEMMDescr_t state;
  CHECK_HIP(cusparseSpGEMM_createDescr(&state));
  char* room = static_cast<char*>(workspace);
  for (auto step : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
    size_t size;
    for (char* buffer : {(char*)nullptr, room})
      CHECK_HIP(step(handle, PLAIN, PLAIN, alpha, left.matrix, right.matrix, beta, result.matrix, type_of<T>,
                     CUSPARSE_SPGEMM_DEFAULT, state, &size, buffer));
    CHECK(size <= WORKSPACE / 2);
    room += WORKSPACE / 2;
  }
  result.attach();
  CHECK_HIP(cusparseSpGEMM_copy(handle, PLAIN, PLAIN, alpha, left.matrix, right.matrix, beta, result.matrix,
                                type_of<T>, CUSPARSE_SPGEMM_DEFAULT, state));
  CHECK_HIP(cusparseSpGEMM_destroyDescr(state));
  result.is_whole(__LINE__);
}

template <class T> static void vectors() {
  const Plain x = any_matrix<T>(1, pick(1, 900), 30), column = x.after(CUSPARSE_OPERATION_TRANSPOSE);
  Plain y = any_matrix<T>(x.columns, 1);
  Sparse<T> row(x, CUSPARSE_FORMAT_COO, 1);
  Dense<T> dense(y, false);
  Factor<T> alpha, beta, dot;
  cusparseSpVecDescr_t sparse;
  CHECK_HIP(cusparseCreateSpVec(&sparse, x.columns, row.count, row.minor.data, row.values.data,
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ONE, type_of<T>));
  const auto operation = is_complex<T> ? CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE : PLAIN;
  void* const result = const_cast<void*>(static_cast<const void*>(dot));
  WITH_WORKSPACE(SpVV, SpVV, operation, sparse, dense.vector, result, type_of<T>);
  const Number wanted = product(1, column.after(CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE), y, 0, {1, 1})(0, 0);
  CHECK(abs(to_number(result == &dot.host ? dot.host : dot.device.read()[0]) - wanted) < 1e-4);

  CHECK_HIP(cusparseAxpby(handle, alpha, sparse, beta, dense.vector));
  dense.holds(__LINE__, y = product(alpha.value, column, {1, 1, {1}}, beta.value, y));
  CHECK_HIP(cusparseScatter(handle, sparse, dense.vector));
  for (int i = 0; i < y.rows; i++) y.all[i] = x.all[i] == 0. ? y.all[i] : x.all[i];
  dense.holds(__LINE__, y);
  row.blank(row.values);
  CHECK_HIP(cusparseGather(handle, dense.vector, sparse));
  row.is_whole(__LINE__);
  CHECK_HIP(cusparseDestroySpVec(sparse));
}

// There are enough entries for a sort in several pieces, and enough columns for several digits.
static void conversions_and_sorts(int base) {
  const Plain a = any_matrix<float>(pick(50, 90), pick(200, 300), 30);
  const int m = a.rows, n = a.columns;
  const auto first = cusparseIndexBase_t(base);
  Sparse<float> csr(a, CUSPARSE_FORMAT_CSR, base), csc(a, CUSPARSE_FORMAT_CSC, base, true),
      coo(a, CUSPARSE_FORMAT_COO, base);
  const int count = csr.count;
  WITH_WORKSPACE(Csr2cscEx2, Csr2cscEx2, m, n, count, csr.values.data, csr.major.data, csr.minor.data,
                 csc.values.data, csc.major.data, csc.minor.data, CUDA_R_32F, CUSPARSE_ACTION_NUMERIC, first,
                 CUSPARSE_CSR2CSC_ALG1);
  csc.is_whole(__LINE__);
  coo.blank(coo.major);
  CHECK_HIP(cusparseXcsr2coo(handle, csr.major.data, count, m, coo.major.data, first));
  coo.is_whole(__LINE__);
  csr.blank(csr.major);
  CHECK_HIP(cusparseXcoo2csr(handle, coo.major.data, count, m, csr.major.data, first));
  csr.is_whole(__LINE__);

  cusparseMatDescr_t description;
  CHECK_HIP(cusparseCreateMatDescr(&description));
  CHECK_HIP(cusparseSetMatIndexBase(description, first));
  CHECK_EQ(cusparseGetMatIndexBase(description), first);
  Dense<float> dense(a, false);
  Buffer<int> lengths{std::vector<int>(m)};
  int total;
  CHECK_HIP(cusparseSnnz(handle, CUSPARSE_DIRECTION_ROW, m, n, description, dense.values.data, dense.ld,
                         lengths.data, &total));
  CHECK(total == count && lengths.read()[7] == csr.host.major[8] - csr.host.major[7]);

  std::vector<int> columns = csr.host.minor;
  for (int i = 0; i < m; i++)
    std::shuffle(&columns[csr.host.major[i] - base], &columns[csr.host.major[i + 1] - base], random_bits);
  Buffer<int> shuffled(columns), order(columns);
  CHECK_HIP(cusparseCreateIdentityPermutation(handle, count, order.data));
  CHECK_HIP(cusparseXcsrsort(handle, m, n, count, description, csr.major.data, shuffled.data, order.data,
                             workspace));
  CHECK(shuffled.read() == csr.host.minor);
  const std::vector<int> places = order.read();
  for (int i = 0; i < count; i++)
    CHECK(columns[places[i]] == csr.host.minor[i] && coo.host.major[places[i]] == coo.host.major[i]);

  CHECK_HIP(cusparseXcoosortByColumn(handle, m + base, n + base, count, coo.major.data, coo.minor.data,
                                     order.data, workspace));
  CHECK(coo.major.read() == csc.host.minor);
  CHECK_HIP(cusparseXcoosortByRow(handle, m + base, n + base, count, coo.major.data, coo.minor.data,
                                  order.data, workspace));
  coo.is_whole(__LINE__);
  CHECK(order.read() == places);
  CHECK_HIP(cusparseDestroyMatDescr(description));
}

static void batches_graphs_and_statuses() {
  // Two matrices of one pattern, each of which has its own b and c.
  Buffer<int> offsets({0, 1, 2}), columns({1, 0, 0, 1});
  Buffer<float> values({2, 3, 4, 5}), b({1, 10, 100, 1000}), c(std::vector<float>(4, NAN));
  cusparseSpMatDescr_t a;
  cusparseDnMatDescr_t of_b, of_c;
  cusparseDnVecDescr_t x, y, longer;
  const float one = 1, zero = 0;
  const auto I = CUSPARSE_INDEX_32I;
  const auto create = [&](int rows, int count, void* data) {
    return cusparseCreateCsr(&a, rows, 2, count, offsets.data, columns.data, data, I, I,
                             CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  };
  CHECK_ERROR(create(-1, 2, values.data), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_ERROR(create(2, -1, values.data), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_ERROR(cusparseCreateDnMat(&of_b, 2, 1, 1, b.data, CUDA_R_32F, CUSPARSE_ORDER_COL),
              CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_HIP(create(2, 2, nullptr));
  CHECK_HIP(cusparseCreateDnVec(&x, 2, b.data, CUDA_R_32F));
  CHECK_HIP(cusparseCreateDnVec(&y, 2, c.data, CUDA_R_32F));
  CHECK_HIP(cusparseCreateDnVec(&longer, 3, c.data, CUDA_R_32F));
  const auto multiply = [&](cusparseHandle_t with, cusparseDnVecDescr_t to, const float* beta,
                            cudaDataType type = CUDA_R_32F) {
    return cusparseSpMV(with, PLAIN, &one, a, x, beta, to, type, CUSPARSE_SPMV_ALG_DEFAULT, workspace);
  };
  if (IS_OURS) CHECK_ERROR(multiply(handle, y, &zero), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_HIP(cusparseSpMatSetValues(a, values.data));
  CHECK_ERROR(multiply(nullptr, y, &zero), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_ERROR(multiply(handle, longer, &zero), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_ERROR(multiply(handle, y, nullptr), CUSPARSE_STATUS_INVALID_VALUE);
  CHECK_ERROR(multiply(handle, y, &zero, CUDA_C_64F), CUSPARSE_STATUS_NOT_SUPPORTED);
  CHECK(!strcmp(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
  // What a factor of zero stands before is not read.
  CHECK_HIP(multiply(handle, y, &zero));
  in_a_graph(2, [&](cudaStream_t stream) {
    CHECK_HIP(cusparseSetStream(handle, stream));
    CHECK_HIP(multiply(handle, y, &one));
  });
  CHECK(c.read()[0] == 60 && c.read()[1] == 9);

  CHECK_HIP(cusparseCreateDnMat(&of_b, 2, 1, 2, b.data, CUDA_R_32F, CUSPARSE_ORDER_COL));
  CHECK_HIP(cusparseCreateDnMat(&of_c, 2, 1, 2, c.data, CUDA_R_32F, CUSPARSE_ORDER_COL));
  CHECK_HIP(cusparseCsrSetStridedBatch(a, 2, 0, 2));
  for (auto dense : {of_b, of_c}) CHECK_HIP(cusparseDnMatSetStridedBatch(dense, 2, 2));
  WITH_WORKSPACE(SpMM, SpMM, PLAIN, PLAIN, &one, a, of_b, &zero, of_c, CUDA_R_32F, CUSPARSE_SPMM_CSR_ALG2);
  CHECK(c.read() == std::vector<float>{20, 3, 400, 5000});
}

template <class T, class Real = T> static void of_type() {
  for (int round = 0; round < 12; round++) {
    const auto format = cusparseFormat_t(round % 3 + 1);
    CHECK_HIP(cusparseSetPointerMode(handle, cusparsePointerMode_t(round / 3 % 2)));
    round < 6 ? products<T, Real, int>(format) : products<T, Real, int64_t>(format);
    round < 6 ? to_and_from_dense<T, int>(format) : to_and_from_dense<T, int64_t>(format);
    if constexpr (std::is_same_v<T, Real>)
      if (round % 3 == 0) sampled_and_sparse_products<T>(), vectors<T>();
  }
  CHECK_HIP(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));
}

int main(int count, char**) {
  CHECK_HIP(cusparseCreate(&handle));
  CHECK_HIP(cudaMalloc(&workspace, WORKSPACE));
  of_type<float>(), of_type<__half, float>();
  if (count == 1) of_type<double>(), of_type<cuComplex>(), of_type<cuDoubleComplex>();
  conversions_and_sorts(0), conversions_and_sorts(1);
  batches_graphs_and_statuses();
  CHECK_HIP(cusparseDestroy(handle));
}
