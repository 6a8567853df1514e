// cuSPARSE's triangular solves, incomplete factorisations and sums, against dense loops over seeded random
// matrices. With an argument, only floats are tried.
// NEEDS: libraries
// FLAGS: -lcusparse
// TIMEOUT: 200
// RUN: [cpu system intel]
// RUN: [pocl pocl-debian level-zero] floats
#include "parts/sparse.h"

// The one of a family's four functions that is for T.
#define OF_TYPE(name)                                                                                        \
  std::get<is_complex<T> * 2 + (sizeof(T) == (is_complex<T> ? 16 : 8))>(                                     \
      std::make_tuple(cusparseS##name, cusparseD##name, cusparseC##name, cusparseZ##name))

const auto CSR = CUSPARSE_FORMAT_CSR;
const auto POLICY = CUSPARSE_SOLVE_POLICY_USE_LEVEL;

// It is well conditioned, even if its diagonal is taken for ones.
template <class T> static Plain any_square(int size, int percent) {
  Plain a = any_matrix<T>(size, size, percent);
  for (Number& z : a.all) z /= 64;
  for (int i = 0; i < size; i++) a(i, i) = any_number<T>() + 3.;
  return a;
}

struct Description {
  cusparseMatDescr_t it;

  Description(int base) {
    CHECK_HIP(cusparseCreateMatDescr(&it));
    CHECK_HIP(cusparseSetMatIndexBase(it, cusparseIndexBase_t(base)));
  }
  ~Description() { cusparseDestroyMatDescr(it); }
};

// A thin matrix has levels that are wide enough for launches of their own.
template <class T, class Index> static void solves(cusparseFormat_t format, bool is_thin) {
  const int n = is_thin ? pick(200, 260) : pick(1, 70), columns = is_thin ? pick(33, 40) : pick(1, 5);
  auto fill = cusparseFillMode_t(pick(0, 1));
  auto diagonal = cusparseDiagType_t(pick(0, 1));
  const auto on_a = any_operation<T>(), on_b = any_operation<float>();
  Plain a = any_square<T>(n, is_thin ? 1 : one_of({5, 60}));
  Sparse<T, Index> sparse(a, format, pick(0, 1));
  CHECK_HIP(cusparseSpMatSetAttribute(sparse.matrix, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
  CHECK_HIP(cusparseSpMatSetAttribute(sparse.matrix, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
  int told = -1;
  CHECK_HIP(cusparseSpMatGetAttribute(sparse.matrix, CUSPARSE_SPMAT_FILL_MODE, &told, sizeof told));
  CHECK_EQ(told, fill);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) (fill == CUSPARSE_FILL_MODE_LOWER ? a(j, i) : a(i, j)) = 0;
    if (diagonal == CUSPARSE_DIAG_TYPE_UNIT) a(i, i) = 1;
  }
  Factor<T> alpha;
  const auto times = [&](Number factor, Plain x) {
    for (Number& z : x.all) z *= factor;
    return x;
  };

  // The vector is solved for in place.
  const Plain x = any_matrix<T>(n, 1);
  Dense<T> of_x(product(1, a.after(on_a), x, 0, x), false);
  cusparseSpSVDescr_t for_vector;
  CHECK_HIP(cusparseSpSV_createDescr(&for_vector));
#define ARGUMENTS                                                                                            \
  on_a, alpha, sparse.matrix, of_x.vector, of_x.vector, type_of<T>, CUSPARSE_SPSV_ALG_DEFAULT, for_vector
  if (IS_OURS) CHECK_ERROR(cusparseSpSV_solve(handle, ARGUMENTS), CUSPARSE_STATUS_INVALID_VALUE);
  WITH_WORKSPACE(SpSV, SpSV_analysis, ARGUMENTS);
  CHECK_HIP(cusparseSpSV_solve(handle, ARGUMENTS));
#undef ARGUMENTS
  of_x.holds(__LINE__, times(alpha.value, x));
  CHECK_HIP(cusparseSpSV_destroyDescr(for_vector));

  const Plain c = any_matrix<T>(n, columns);
  Dense<T> of_b(product(1, a.after(on_a), c, 0, c).after(on_b), pick(0, 1)),
      of_c(any_matrix<T>(n, columns), pick(0, 1));
  cusparseSpSMDescr_t for_matrix;
  CHECK_HIP(cusparseSpSM_createDescr(&for_matrix));
#define ARGUMENTS                                                                                            \
  on_a, on_b, alpha, sparse.matrix, of_b.matrix, of_c.matrix, type_of<T>, CUSPARSE_SPSM_ALG_DEFAULT,         \
      for_matrix
  WITH_WORKSPACE(SpSM, SpSM_analysis, ARGUMENTS);
  in_a_graph(1, [&](cudaStream_t stream) {
    CHECK_HIP(cusparseSetStream(handle, stream));
    CHECK_HIP(cusparseSpSM_solve(handle, ARGUMENTS));
    CHECK_HIP(cusparseSetStream(handle, nullptr));
  });
#undef ARGUMENTS
  of_c.holds(__LINE__, times(alpha.value, c));
  CHECK_HIP(cusparseSpSM_destroyDescr(for_matrix));
}

#define FACTORISE(name, sparse, n, description, info)                                                        \
  do {                                                                                                       \
    int size;                                                                                                \
    const auto with = [&](auto function, auto... rest) {                                                     \
      return function(handle, n, sparse.count, description.it, sparse.values.data, sparse.major.data,        \
                      sparse.minor.data, info, rest...);                                                     \
    };                                                                                                       \
    CHECK_HIP(with(OF_TYPE(name##_bufferSize), &size));                                                      \
    CHECK_HIP(with(OF_TYPE(name##_analysis), POLICY, workspace));                                            \
    CHECK_HIP(with(OF_TYPE(name), POLICY, workspace));                                                       \
  } while (0)

template <class T> static void factorisations(int base) {
  const int n = pick(1, 80);
  const Description description(base);
  Plain a = any_square<T>(n, one_of({5, 50})), lu = a;
  for (int i = 0; i < n; i++)
    for (int k = 0; k < i; k++) {
      lu(i, k) /= lu(k, k);
      for (int j = k + 1; j < n; j++) lu(i, j) -= a(i, j) == 0. ? 0 : lu(i, k) * lu(k, j);
    }
  Sparse<T> general(a, CSR, base);
  csrilu02Info_t of_lu;
  int position = 0;
  CHECK_HIP(cusparseCreateCsrilu02Info(&of_lu));
  FACTORISE(csrilu02, general, n, description, of_lu);
  expect(__LINE__, general.values, Arrays<T, int>(a, lu, CSR, base).values);
  CHECK_HIP(cusparseXcsrilu02_zeroPivot(handle, of_lu, &position));
  CHECK_EQ(position, -1);
  CHECK_HIP(cusparseDestroyCsrilu02Info(of_lu));

  // What lies above the diagonal stays.
  for (int i = 0; i < n; i++) a(i, i) = a(i, i).real();
  Plain root = a;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      for (int k = 0; k < j && a(i, j) != 0.; k++) root(i, j) -= root(i, k) * conj(root(j, k));
      root(i, j) = i == j ? sqrt(root(i, i)) : root(i, j) / root(j, j);
    }
  Sparse<T> hermitian(a, CSR, base);
  csric02Info_t of_root;
  CHECK_HIP(cusparseCreateCsric02Info(&of_root));
  FACTORISE(csric02, hermitian, n, description, of_root);
  expect(__LINE__, hermitian.values, Arrays<T, int>(a, root, CSR, base).values);
  CHECK_HIP(cusparseXcsric02_zeroPivot(handle, of_root, &position));
  CHECK_HIP(cusparseDestroyCsric02Info(of_root));
}

static void zero_pivots() {
  using T = float;
  const Description description(1);
  csrilu02Info_t of_lu;
  csric02Info_t of_root;
  CHECK_HIP(cusparseCreateCsrilu02Info(&of_lu));
  CHECK_HIP(cusparseCreateCsric02Info(&of_root));
  int position;
  // The second row's pivot cancels, and the third has none.
  const Plain a{3, 3, {1, 2, 0, 2, 4, 0, 0, 1, 0}};
  Sparse<T> plain(a, CSR, 1), boosted(a, CSR, 1), hermitian(a, CSR, 1);
  FACTORISE(csrilu02, plain, 3, description, of_lu);
  CHECK_ERROR(cusparseXcsrilu02_zeroPivot(handle, of_lu, &position), CUSPARSE_STATUS_ZERO_PIVOT);
  CHECK_EQ(position, 2);
  double tolerance = 0.5;
  float boost = 8;
  CHECK_HIP(cusparseScsrilu02_numericBoost(handle, of_lu, 1, &tolerance, &boost));
  FACTORISE(csrilu02, boosted, 3, description, of_lu);
  CHECK_ERROR(cusparseXcsrilu02_zeroPivot(handle, of_lu, &position), CUSPARSE_STATUS_ZERO_PIVOT);
  CHECK(position == 3 && boosted.values.read() == std::vector<float>{1, 2, 2, 8, 0.125});
  FACTORISE(csric02, hermitian, 3, description, of_root);
  CHECK_ERROR(cusparseXcsric02_zeroPivot(handle, of_root, &position), CUSPARSE_STATUS_ZERO_PIVOT);
  CHECK_EQ(position, 2);
  CHECK_HIP(cusparseDestroyCsrilu02Info(of_lu));
  CHECK_HIP(cusparseDestroyCsric02Info(of_root));
}

template <class T> static void sums(int base) {
  const int m = one_of({pick(1, 9), 300}), n = pick(1, 40);
  const Plain a = any_matrix<T>(m, n, 20), b = any_matrix<T>(m, n, 10);
  const Description description(base);
  Factor<T> alpha, beta;
  Plain pattern{m, n}, sum{m, n};
  for (int i = 0; i < m * n; i++)
    pattern.all[i] = abs(a.all[i]) + abs(b.all[i]),
    sum.all[i] = alpha.value * a.all[i] + beta.value * b.all[i];
  Sparse<T> x(a, CSR, base), y(b, CSR, base), result(pattern, CSR, base, true);
  result.host = {pattern, sum, CSR, base};
  int count;
  CHECK_HIP(cusparseXcsrgeam2Nnz(handle, m, n, description.it, x.count, x.major.data, x.minor.data,
                                 description.it, y.count, y.major.data, y.minor.data, description.it,
                                 result.major.data, &count, workspace));
  CHECK_EQ(count, result.count);
  CHECK_HIP(OF_TYPE(csrgeam2)(handle, m, n, &alpha.host, description.it, x.count, x.values.data, x.major.data,
                              x.minor.data, &beta.host, description.it, y.count, y.values.data, y.major.data,
                              y.minor.data, description.it, result.values.data, result.major.data,
                              result.minor.data, workspace));
  result.is_whole(__LINE__);
}

// A matrix with no entries, and one with no rows.
static void empty_triangles() {
  Buffer<int> offsets({0, 0, 0});
  Buffer<float> values({3, 4});
  const float two = 2;
  auto unit = CUSPARSE_DIAG_TYPE_UNIT;
  for (int n : {2, 0}) {
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t x;
    cusparseSpSVDescr_t analysis;
    CHECK_HIP(cusparseCreateCsr(&a, n, n, 0, offsets.data, nullptr, nullptr, CUSPARSE_INDEX_32I,
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    CHECK_ERROR(cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &unit, 1),
                CUSPARSE_STATUS_INVALID_VALUE);
    CHECK_HIP(cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof unit));
    CHECK_HIP(cusparseCreateDnVec(&x, n, values.data, CUDA_R_32F));
    CHECK_HIP(cusparseSpSV_createDescr(&analysis));
    WITH_WORKSPACE(SpSV, SpSV_analysis, PLAIN, &two, a, x, x, CUDA_R_32F, CUSPARSE_SPSV_ALG_DEFAULT,
                   analysis);
    CHECK_HIP(
        cusparseSpSV_solve(handle, PLAIN, &two, a, x, x, CUDA_R_32F, CUSPARSE_SPSV_ALG_DEFAULT, analysis));
    CHECK(values.read() == std::vector<float>{6, 8});
    cusparseSpSV_destroyDescr(analysis), cusparseDestroyDnVec(x), cusparseDestroySpMat(a);
  }
}

// One array has the right-hand sides by rows, and gets the solutions by columns. The last entry of the
// triangle is far outside it.
static void solves_in_place() {
  Buffer<int64_t> offsets({0, 1, 4}), columns({0, 0, 1, 1ll << 32});
  Buffer<float> ones({1, 1, 1, 1}), values({1, 2, 3, 4});
  const float one = 1;
  cusparseSpMatDescr_t a;
  cusparseDnMatDescr_t b, c;
  cusparseSpSMDescr_t analysis;
  CHECK_HIP(cusparseCreateCsr(&a, 2, 2, 4, offsets.data, columns.data, ones.data, CUSPARSE_INDEX_64I,
                              CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  CHECK_HIP(cusparseCreateDnMat(&b, 2, 2, 2, values.data, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  CHECK_HIP(cusparseCreateDnMat(&c, 2, 2, 2, values.data, CUDA_R_32F, CUSPARSE_ORDER_COL));
  CHECK_HIP(cusparseSpSM_createDescr(&analysis));
#define ARGUMENTS PLAIN, PLAIN, &one, a, b, c, CUDA_R_32F, CUSPARSE_SPSM_ALG_DEFAULT, analysis
  WITH_WORKSPACE(SpSM, SpSM_analysis, ARGUMENTS);
  CHECK_HIP(cusparseSpSM_solve(handle, ARGUMENTS));
#undef ARGUMENTS
  CHECK(values.read() == std::vector<float>{1, 2, 2, 2});
  cusparseSpSM_destroyDescr(analysis), cusparseDestroyDnMat(b), cusparseDestroyDnMat(c),
      cusparseDestroySpMat(a);
}

// A diagonal with a full last row and column, which would take minutes if each entry walked that row.
static void factorises_an_arrow() {
  using T = float;
  const int n = 500000;
  std::vector<int> starts, columns;
  for (int row = 0; row < n; row++) starts.push_back(2 * row), columns.insert(columns.end(), {row, n});
  for (int column = 0; column <= n; column++) columns.push_back(column);
  starts.insert(starts.end(), {2 * n, 3 * n + 1});
  std::vector<T> values(columns.size(), 1);
  values.back() = n + 9;
  struct {
    Buffer<int> major, minor;
    Buffer<T> values;
    int count;
  } arrow{starts, columns, values, 3 * n + 1};
  const Description description(0);
  csrilu02Info_t of_lu;
  CHECK_HIP(cusparseCreateCsrilu02Info(&of_lu));
  FACTORISE(csrilu02, arrow, n + 1, description, of_lu);
  values.back() = 9;
  CHECK(arrow.values.read() == values);
  CHECK_HIP(cusparseDestroyCsrilu02Info(of_lu));
}

template <class T> static void of_type() {
  for (int round = 0; round < 12; round++) {
    const auto format = cusparseFormat_t(round % 3 + 1);
    CHECK_HIP(cusparseSetPointerMode(handle, cusparsePointerMode_t(round / 3 % 2)));
    round < 6 ? solves<T, int>(format, round % 4 == 0) : solves<T, int64_t>(format, round % 4 == 0);
  }
  CHECK_HIP(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));
  for (int round = 0; round < 4; round++) factorisations<T>(round % 2), sums<T>(round % 2);
}

int main(int count, char**) {
  CHECK_HIP(cusparseCreate(&handle));
  CHECK_HIP(cudaMalloc(&workspace, WORKSPACE));
  of_type<float>();
  if (count == 1) of_type<double>(), of_type<cuComplex>(), of_type<cuDoubleComplex>();
  zero_pivots();
  if (IS_OURS) empty_triangles(), solves_in_place(), factorises_an_arrow();
  CHECK_HIP(cusparseDestroy(handle));
  CHECK_HIP(cudaFree(workspace));
}
