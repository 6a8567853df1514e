// cuBLAS against plain loops, over seeded random shapes, and its statuses.
// With an argument, only floats are tried.
// NEEDS: libraries
// FLAGS: -lcublas -lcublasLt
// TIMEOUT: 300
// RUN: [cpu system]
// RUN: [cpu system] ROSEHIP_ENGINES=0
// RUN: [intel] floats
// RUN: [pocl pocl-debian level-zero] ROSEHIP_ENGINES=0 floats
#include <cublasLt.h>
#include <cublas_v2.h>

#include <functional>

#include "parts/numbers.h"

using Formula = std::function<Number(int, int)>;

static cublasHandle_t handle;
static int any_size() { return one_of({pick(1, 3), pick(1, 40), pick(60, 75)}); }

// A batch of random matrices on the device, with gaps between their columns, and its copy on the host.
// A vector is a matrix of one row, so its step is `ld`.
template <class T> struct Matrix {
  int rows, columns, batches, ld;
  long long stride;
  std::vector<T> host;
  T *data, **list;

  Matrix(int rows, int columns, int batches = 1, int gap = pick(0, 2))
      : rows(rows), columns(columns), batches(batches), ld(rows + gap), stride(ld * columns),
        host(stride * batches) {
    for (T& x : host) x = from<T>(any_number<T>());
    CHECK_HIP(cudaMalloc(&data, host.size() * sizeof(T)));
    CHECK_HIP(cudaMalloc(&list, batches * sizeof data));
    std::vector<T*> pointers;
    for (int i = 0; i < batches; i++) pointers.push_back(data + i * stride);
    CHECK_HIP(cublasSetVector(batches, sizeof data, pointers.data(), 1, list, 1));
    upload();
  }
  Matrix(const Matrix&) = delete;
  ~Matrix() { cudaFree(data), cudaFree(list); }

  void upload() { CHECK_HIP(cublasSetVector(host.size(), sizeof(T), host.data(), 1, data, 1)); }
  void download() {
    CHECK_HIP(cublasGetMatrix(rows, columns * batches, sizeof(T), data, ld, host.data(), ld));
  }
  // The matrices of the batch stand side by side.
  Number operator()(int row, int column) const { return to_number(host[row + column * ld]); }
  Formula after(cublasOperation_t operation, int batch = 0) const {
    return [=](int i, int j) {
      const Number z =
          operation == CUBLAS_OP_N ? (*this)(i, j + batch * columns) : (*this)(j, i + batch * columns);
      return operation == CUBLAS_OP_C ? conj(z) : z;
    };
  }
  // Makes each matrix well conditioned, even if its diagonal is taken for ones.
  void weigh_diagonal() {
    for (int j = 0; j < columns * batches; j++)
      for (int i = 0; i < rows; i++)
        host[i + j * ld] = from<T>(i == j % columns ? (*this)(i, j) + 3. : (*this)(i, j) / 64.);
    upload();
  }

  // The device holds what the formula makes of the host's copies, and the gaps are untouched.
  void expect(int line, const Formula& formula) {
    const double tolerance = sizeof(T) == 2                                 ? 2e-2
                             : std::is_same_v<T, double> || sizeof(T) == 16 ? 1e-12
                                                                            : 1e-4;
    std::vector<T> got(host.size());
    CHECK_HIP(cudaMemcpy(got.data(), data, got.size() * sizeof(T), cudaMemcpyDefault));
    for (int i = 0; i < int(got.size()); i++) {
      const Number wanted = i % ld < rows ? formula(i % ld, i / ld) : to_number(host[i]),
                   found = to_number(got[i]);
      if (!(abs(found - wanted) <= tolerance * (1 + abs(wanted))))
        CHECK_FAIL("line %d, elements of %zu bytes, %d by %d: (%d, %d) is %g%+gi, not %g%+gi", line,
                   sizeof(T), rows, columns, i % ld, i / ld, found.real(), found.imag(), wanted.real(),
                   wanted.imag());
    }
    host = got;
  }
};
#define EXPECT(matrix, ...) (matrix).expect(__LINE__, [&](int i, int j) -> Number { return __VA_ARGS__; })

static Number total(int count, const std::function<Number(int)>& term) {
  Number sum = 0;
  for (int k = 0; k < count; k++) sum += term(k);
  return sum;
}
#define SUM(count, ...) total(count, [&](int k) -> Number { return __VA_ARGS__; })

// A factor, which is passed as the handle's pointer mode asks.
template <class T> struct Factor : Matrix<T> {
  Factor() : Matrix<T>(1, 1) {}
  Number operator*(Number z) const { return (*this)(0, 0) * z; }
  operator T*() {
    cublasPointerMode_t mode;
    CHECK_HIP(cublasGetPointerMode(handle, &mode));
    return mode == CUBLAS_POINTER_MODE_HOST ? this->host.data() : this->data;
  }
  // For a result.
  void expect_near(Number wanted) {
    if (static_cast<T*>(*this) == this->data) this->download();
    if (abs((*this)(0, 0) - wanted) > 1e-5 * (1 + abs(wanted)))
      CHECK_FAIL("%g is not %g", (*this)(0, 0).real(), wanted.real());
  }
};

// Calls the one of these functions that is for T.
#define CALL_OF(s, d, c, z, ...)                                                                             \
  CHECK_HIP(std::get<is_complex<T> * 2 + (sizeof(R) == 8)>(                                                  \
      std::make_tuple(cublas##s, cublas##d, cublas##c, cublas##z))(handle, __VA_ARGS__))
#define CALL(name, ...) CALL_OF(S##name, D##name, C##name, Z##name, __VA_ARGS__)
// The Hermitian form, which for real numbers is the symmetric one.
#define CALL_HERMITIAN(real, name, ...) CALL_OF(S##real, D##real, C##name, Z##name, __VA_ARGS__)

static cublasOperation_t any_operation() { return one_of({CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}); }
static cublasFillMode_t any_triangle() { return one_of({CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}); }
static bool is_in(cublasFillMode_t stored, int i, int j) {
  return stored == CUBLAS_FILL_MODE_LOWER ? i >= j : i <= j;
}
template <class T>
static Matrix<T> operand(cublasOperation_t operation, int rows, int columns, int batches = 1) {
  return operation == CUBLAS_OP_N ? Matrix<T>(rows, columns, batches) : Matrix<T>(columns, rows, batches);
}

template <class T, class R> static void level1() {
  const int n = one_of({any_size(), 9000}), sign = one_of({1, -1});
  Matrix<T> x(1, n), y(1, n);
  Factor<T> alpha, result;
  Factor<R> real, size;
  Factor<int> place;
  const auto of_x = [&](int k) { return x(0, sign > 0 ? k : n - 1 - k); };
  const auto magnitude = [&](int k) { return fabs(x(0, k).real()) + fabs(x(0, k).imag()); };

  CALL_OF(Sdot, Ddot, Cdotu, Zdotu, n, x.data, sign * x.ld, y.data, y.ld, result);
  result.expect_near(SUM(n, of_x(k) * y(0, k)));
  CALL_HERMITIAN(dot, dotc, n, x.data, sign * x.ld, y.data, y.ld, result);
  result.expect_near(SUM(n, conj(of_x(k)) * y(0, k)));
  CALL_OF(Snrm2, Dnrm2, Scnrm2, Dznrm2, n, x.data, x.ld, size);
  size.expect_near(sqrt(SUM(n, norm(x(0, k)))));
  CALL_OF(Sasum, Dasum, Scasum, Dzasum, n, x.data, x.ld, size);
  size.expect_near(SUM(n, magnitude(k)));
  int most = 0, least = 0;
  for (int k = 0; k < n; k++)
    most = magnitude(k) > magnitude(most) ? k : most, least = magnitude(k) < magnitude(least) ? k : least;
  CALL_OF(Isamax, Idamax, Icamax, Izamax, n, x.data, x.ld, place);
  place.expect_near(most + 1);
  CALL_OF(Isamin, Idamin, Icamin, Izamin, n, x.data, x.ld, place);
  place.expect_near(least + 1);

  CALL(axpy, n, alpha, x.data, sign * x.ld, y.data, y.ld);
  EXPECT(y, alpha * of_x(j) + y(i, j));
  CALL(scal_64, n, alpha, y.data, y.ld);
  EXPECT(y, alpha * y(i, j));
  CALL_OF(Sscal, Dscal, Csscal, Zdscal, n, real, y.data, y.ld);
  EXPECT(y, real * y(i, j));
  std::vector<T> old = x.host;
  CALL(rot, n, x.data, x.ld, y.data, y.ld, real, alpha);
  EXPECT(x, real * x(i, j) + alpha * y(i, j));
  EXPECT(y, real * y(i, j) - conj(alpha(0, 0)) * to_number(old[j * x.ld]));
  old = x.host;
  CALL(swap, n, x.data, x.ld, y.data, y.ld);
  EXPECT(x, y(i, j));
  EXPECT(y, to_number(old[j * x.ld]));
  CALL(copy_v2, n, x.data, sign * x.ld, y.data, y.ld);
  EXPECT(y, of_x(j));
}

template <class T>
static Formula triangle(const Matrix<T>& a, cublasFillMode_t stored, cublasOperation_t operation,
                        cublasDiagType_t diagonal, int batch = 0) {
  return [=, element = a.after(operation, batch)](int i, int j) {
    if (i == j && diagonal == CUBLAS_DIAG_UNIT) return Number(1);
    return (operation == CUBLAS_OP_N ? is_in(stored, i, j) : is_in(stored, j, i)) ? element(i, j) : 0.;
  };
}
static Number hermitian(const Formula& a, cublasFillMode_t stored, int i, int j) {
  return i == j ? a(i, i).real() : is_in(stored, i, j) ? a(i, j) : conj(a(j, i));
}
static Number on_real_diagonal(int i, int j, Number z) { return i == j ? z.real() : z; }

template <class T, class R> static void level2() {
  const int m = any_size(), n = any_size();
  const auto operation = any_operation();
  const auto stored = any_triangle();
  const auto diagonal = one_of({CUBLAS_DIAG_UNIT, CUBLAS_DIAG_NON_UNIT});
  Matrix<T> a = operand<T>(operation, m, n, 2), square(n, n), b(m, n), x(1, n, 2), y(1, m, 2), z(1, n);
  Factor<T> alpha, beta;
  Factor<R> real;
  const auto product = [&](int j) {
    return alpha * SUM(n, a.after(operation, j / m)(j % m, k) * x(0, k + j / m * n)) + beta * y(0, j);
  };

  CALL(gemv, operation, a.rows, a.columns, alpha, a.data, a.ld, x.data, x.ld, beta, y.data, y.ld);
  EXPECT(y, j < m ? product(j) : y(i, j));
  CALL(gemvBatched, operation, a.rows, a.columns, alpha, a.list, a.ld, x.list, x.ld, beta, y.list, y.ld, 2);
  EXPECT(y, product(j));
  CALL(gemvStridedBatched, operation, a.rows, a.columns, alpha, a.data, a.ld, a.stride, x.data, x.ld,
       x.stride, beta, y.data, y.ld, y.stride, 2);
  EXPECT(y, product(j));
  CALL_OF(Sger, Dger, Cgeru, Zgeru, m, n, alpha, y.data, -y.ld, x.data, x.ld, b.data, b.ld);
  EXPECT(b, b(i, j) + alpha * y(0, m - 1 - i) * x(0, j));
  CALL_HERMITIAN(ger, gerc, m, n, alpha, y.data, y.ld, x.data, x.ld, b.data, b.ld);
  EXPECT(b, b(i, j) + alpha * y(0, i) * conj(x(0, j)));

  CALL(symv, stored, n, alpha, square.data, square.ld, x.data, x.ld, beta, z.data, z.ld);
  EXPECT(z, alpha * SUM(n, (is_in(stored, j, k) ? square(j, k) : square(k, j)) * x(0, k)) + beta * z(i, j));
  CALL_HERMITIAN(symv, hemv, stored, n, alpha, square.data, square.ld, x.data, x.ld, beta, z.data, z.ld);
  EXPECT(z, alpha * SUM(n, hermitian(std::ref(square), stored, j, k) * x(0, k)) + beta * z(i, j));
  CALL_HERMITIAN(syr, her, stored, n, real, x.data, x.ld, square.data, square.ld);
  EXPECT(square, is_in(stored, i, j) && real(0, 0) != 0.
                     ? on_real_diagonal(i, j, square(i, j) + real * x(0, i) * conj(x(0, j)))
                     : square(i, j));
  CALL(syr2, stored, n, alpha, x.data, x.ld, z.data, z.ld, square.data, square.ld);
  EXPECT(square, square(i, j) + (is_in(stored, i, j) ? alpha * (x(0, i) * z(0, j) + z(0, i) * x(0, j)) : 0.));

  Matrix<T> t(n, n);
  t.weigh_diagonal();
  const std::vector<T> solution = z.host;
  CALL(trmv, stored, operation, diagonal, n, t.data, t.ld, z.data, z.ld);
  EXPECT(z, SUM(n, triangle(t, stored, operation, diagonal)(j, k) * z(0, k)));
  CALL(trsv, stored, operation, diagonal, n, t.data, t.ld, z.data, z.ld);
  EXPECT(z, to_number(solution[j * z.ld]));
}

template <class T, class R> static void level3() {
  const int m = any_size(), n = any_size(), depth = any_size();
  const auto on_a = any_operation(), on_b = any_operation();
  Matrix<T> a = operand<T>(on_a, m, depth, 2), b = operand<T>(on_b, depth, n, 2), c(m, n, 2);
  Factor<T> alpha, beta;
  Factor<R> real, other_real;
  const Formula of_a[] = {a.after(on_a, 0), a.after(on_a, 1)}, of_b[] = {b.after(on_b, 0), b.after(on_b, 1)};
  const auto product = [&](int i, int j) {
    return alpha * SUM(depth, of_a[j / n](i, k) * of_b[j / n](k, j % n)) + beta * c(i, j);
  };

  CALL(gemm, on_a, on_b, m, n, depth, alpha, a.data, a.ld, b.data, b.ld, beta, c.data, c.ld);
  EXPECT(c, j < n ? product(i, j) : c(i, j));
  CALL(gemmBatched, on_a, on_b, m, n, depth, alpha, a.list, a.ld, b.list, b.ld, beta, c.list, c.ld, 2);
  EXPECT(c, product(i, j));
  CALL(gemmStridedBatched, on_a, on_b, m, n, depth, alpha, a.data, a.ld, a.stride, b.data, b.ld, b.stride,
       beta, c.data, c.ld, c.stride, 2);
  EXPECT(c, product(i, j));

  Matrix<T> d(m, depth), x(1, std::max(m, depth));
  CALL(geam, on_a, CUBLAS_OP_N, m, depth, alpha, a.data, a.ld, beta, d.data, d.ld, d.data, d.ld);
  EXPECT(d, alpha * of_a[0](i, j) + beta * d(i, j));
  const auto side = one_of({CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT});
  const bool left = side == CUBLAS_SIDE_LEFT;
  CALL(dgmm, side, m, depth, d.data, d.ld, x.data, x.ld, d.data, d.ld);
  EXPECT(d, d(i, j) * x(0, left ? i : j));

  const auto stored = any_triangle();
  const auto plain = one_of({CUBLAS_OP_N, CUBLAS_OP_T}),
             conjugating = plain == CUBLAS_OP_N ? plain : CUBLAS_OP_C;
  Matrix<T> e = operand<T>(plain, m, depth), f = operand<T>(plain, m, depth), square(m, m);
  const Formula of_e = e.after(plain), conjugate_e = e.after(conjugating), conjugate_f = f.after(conjugating);
  const auto updated = [&](int i, int j, Number z) { return is_in(stored, i, j) ? z : square(i, j); };
  CALL(syrk, stored, plain, m, depth, alpha, e.data, e.ld, beta, square.data, square.ld);
  EXPECT(square, updated(i, j, alpha * SUM(depth, of_e(i, k) * of_e(j, k)) + beta * square(i, j)));
  CALL(syrkx, stored, plain, m, depth, alpha, e.data, e.ld, e.data, e.ld, beta, square.data, square.ld);
  EXPECT(square, updated(i, j, alpha * SUM(depth, of_e(i, k) * of_e(j, k)) + beta * square(i, j)));
  CALL_HERMITIAN(syrk, herk, stored, conjugating, m, depth, real, e.data, e.ld, other_real, square.data,
                 square.ld);
  EXPECT(square, updated(i, j,
                         on_real_diagonal(i, j,
                                          real * SUM(depth, conjugate_e(i, k) * conj(conjugate_e(j, k))) +
                                              other_real * square(i, j))));
  const auto half = [&](int i, int j) {
    return alpha * SUM(depth, conjugate_e(i, k) * conj(conjugate_f(j, k)));
  };
  CALL_HERMITIAN(syr2k, her2k, stored, conjugating, m, depth, alpha, e.data, e.ld, f.data, f.ld, real,
                 square.data, square.ld);
  EXPECT(square, updated(i, j, on_real_diagonal(i, j, half(i, j) + conj(half(j, i)) + real * square(i, j))));

  const int order = left ? m : n;
  Matrix<T> t(order, order, 2), g(m, n, 2), h(m, n);
  const auto beside = [&](const Formula& matrix, int i, int j) {
    return SUM(order, left ? matrix(i, k) * g(k, j) : g(i, k + j / n * n) * matrix(k, j % n));
  };
  const Formula whole = [&](int i, int j) { return hermitian(std::ref(t), stored, i, j); };
  CALL_HERMITIAN(symm, hemm, side, stored, m, n, alpha, t.data, t.ld, g.data, g.ld, beta, h.data, h.ld);
  EXPECT(h, alpha * beside(whole, i, j) + beta * h(i, j));

  t.weigh_diagonal();
  const auto diagonal = one_of({CUBLAS_DIAG_UNIT, CUBLAS_DIAG_NON_UNIT});
  const Formula triangles[] = {triangle(t, stored, on_a, diagonal, 0),
                               triangle(t, stored, on_a, diagonal, 1)};
  for (int batches : {1, 2}) {
    const std::vector<T> solution = g.host;
    for (int i = 0; i < batches; i++)
      CALL(trmm, side, stored, on_a, diagonal, m, n, beta, t.data + i * t.stride, t.ld, g.data + i * g.stride,
           g.ld, g.data + i * g.stride, g.ld);
    EXPECT(g, j / n < batches ? beta * beside(triangles[j / n], i, j) : g(i, j));
    if (batches == 1) CALL(trsm, side, stored, on_a, diagonal, m, n, alpha, t.data, t.ld, g.data, g.ld);
    if (batches == 2)
      CALL(trsmBatched, side, stored, on_a, diagonal, m, n, alpha, t.list, t.ld, g.list, g.ld, 2);
    EXPECT(g, j / n < batches ? alpha * (beta * to_number(solution[i + j * g.ld])) : g(i, j));
  }
}

template <class T, class R> static void systems() {
  const int n = any_size(), columns = pick(1, 3);
  const auto operation = any_operation();
  Matrix<T> a(n, n, 2), x(n, columns, 2), b(n, columns, 2);
  Matrix<int> pivots(n, 2, 1, 0), info(2, 1, 1, 0);
  // With its rows turned by one, the matrix needs its pivots.
  a.weigh_diagonal();
  for (auto column = a.host.begin(); column < a.host.end(); column += a.ld)
    std::rotate(column, column + 1, column + n);
  for (int j = 0; j < 2 * columns; j++)
    for (int i = 0; i < n; i++)
      b.host[i + j * b.ld] = from<T>(SUM(n, a.after(operation, j / columns)(i, k) * x(k, j)));
  a.upload(), b.upload();
  int bad = 1;
  // In the other mode NVIDIA's solver crashes.
  CHECK_HIP(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  CALL(getrfBatched, n, a.list, a.ld, pivots.data, info.data, 2);
  EXPECT(info, 0);
  CALL(getrsBatched, operation, n, columns, a.list, a.ld, pivots.data, b.list, b.ld, &bad, 2);
  EXPECT(b, x(i, j));
  CHECK_EQ(bad, 0);

  std::fill_n(a.host.end() - a.ld, n, from<T>(0));
  a.upload();
  CALL(getrfBatched, n, a.list, a.ld, pivots.data, info.data, 2);
  EXPECT(info, i * n);
}

template <class T, class R> static void inverses() {
  const int n = one_of({pick(1, 32), pick(33, 50)});
  Matrix<T> a(n, n, 2), inverse(n, n, 2), product(n, n, 2);
  Matrix<int> pivots(n, 2, 1, 0), info(2, 1, 1, 0);
  a.weigh_diagonal();
  for (auto column = a.host.begin(); column < a.host.end(); column += a.ld)
    std::rotate(column, column + 1, column + n);
  const auto is_inverse = [&] {
    inverse.download();
    for (int j = 0; j < 2 * n; j++)
      for (int i = 0; i < n; i++)
        product.host[i + j * product.ld] = from<T>(SUM(n, a(i, k + j / n * n) * inverse(k, j)));
    product.upload();
    EXPECT(product, i == j % n);
    EXPECT(info, 0);
    CHECK_HIP(cudaMemset(inverse.data, 0xff, inverse.host.size() * sizeof(T)));
  };
  a.upload();
  if (n <= 32) {
    CALL(matinvBatched, n, a.list, a.ld, inverse.list, inverse.ld, info.data, 2);
    is_inverse();
  }
  CALL(getrfBatched, n, a.list, a.ld, pivots.data, info.data, 2);
  CALL(getriBatched, n, a.list, a.ld, pivots.data, inverse.list, inverse.ld, info.data, 2);
  is_inverse();
  CHECK_HIP(cudaMemset(a.data + a.stride + (n - 1) * a.ld, 0, n * sizeof(T)));
  CALL(getriBatched, n, a.list, a.ld, pivots.data, inverse.list, inverse.ld, info.data, 2);
  EXPECT(info, i * n);
}

template <class T, class R> static void reflections() {
  const int m = pick(1, 45), n = pick(1, 45), steps = std::min(m, n), columns = pick(1, 3);
  Matrix<T> a(m, n, 2), factors(m, n, 2, a.ld - m), taus(steps, 1, 2);
  int bad = 1;
  factors.host = a.host;
  factors.upload();
  CALL(geqrfBatched, m, n, factors.list, factors.ld, taus.list, &bad, 2);
  CHECK_EQ(bad, 0);
  factors.download(), taus.download();
  // The reflectors, from the last to the first, turn each column of the triangle into that of the matrix.
  std::vector<std::vector<Number>> rebuilt(2 * n, std::vector<Number>(m));
  for (int j = 0; j < 2 * n; j++) {
    for (int i = 0; i < m && i <= j % n; i++) rebuilt[j][i] = factors(i, j);
    for (int step = steps - 1; step >= 0; step--) {
      const auto v = [&](int i) { return i > step ? factors(i, step + j / n * n) : Number(i == step); };
      const Number along = taus(step, j / n) * SUM(m, conj(v(k)) * rebuilt[j][k]);
      for (int i = 0; i < m; i++) rebuilt[j][i] -= v(i) * along;
    }
  }
  EXPECT(a, rebuilt[j][i]);

  // A NaN under the diagonal is not taken for a zero.
  Matrix<T> faulty(2, 1);
  faulty.host[1] = from<T>(NAN);
  faulty.upload();
  CALL(geqrfBatched, 2, 1, faulty.list, faulty.ld, taus.list, &bad, 1);
  faulty.download();
  CHECK(std::isnan(faulty(0, 0).real()));

  // The residual of a least-squares solution is orthogonal to each column.
  Matrix<T> tall(std::max(m, n), steps, 2), b(tall.rows, columns, 2), normal(steps, columns, 2);
  Matrix<int> info(2, 1, 1, 0);
  tall.weigh_diagonal();
  const std::vector<T> wanted = b.host;
  CALL(gelsBatched, CUBLAS_OP_N, tall.rows, steps, columns, tall.list, tall.ld, b.list, b.ld, &bad, info.data,
       2);
  EXPECT(info, 0);
  b.download();
  for (int j = 0; j < 2 * columns; j++) {
    const Formula used = tall.after(CUBLAS_OP_N, j / columns);
    const auto residual = [&](int i) {
      return to_number(wanted[i + j * b.ld]) - SUM(steps, used(i, k) * b(k, j));
    };
    for (int i = 0; i < steps; i++)
      normal.host[i + j * normal.ld] = from<T>(SUM(tall.rows, conj(used(k, i)) * residual(k)));
  }
  normal.upload();
  EXPECT(normal, 0);
}

template <class T, class R> static void all_levels() {
  for (int round = 0; round < 8; round++) {
    CHECK_HIP(
        cublasSetPointerMode(handle, round % 2 ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
    level1<T, R>(), level2<T, R>(), level3<T, R>(), systems<T, R>();
    if (round % 2) inverses<T, R>(), reflections<T, R>();
  }
}

// NVIDIA's products of bytes need sizes that are multiples of 4.
template <class In, class Out, class Scale, class Compute>
static void mixed_product(cudaDataType in, cudaDataType out, Compute compute) {
  const int m = 4 * pick(1, 20), n = 4 * pick(1, 20), depth = 4 * pick(1, 4);
  Matrix<In> a(depth, m, 2, 4), b(depth, n, 2, 0);
  Matrix<Out> c(m, n, 2, 4);
  const Scale alpha = from<Scale>(1), beta = from<Scale>(1);
  const auto product = [&](int i, int j) { return SUM(depth, a(k, i + j / n * m) * b(k, j)) + c(i, j); };
  CHECK_HIP(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, depth, &alpha, a.data, in, a.ld, b.data, in,
                         b.ld, &beta, c.data, out, c.ld, compute, CUBLAS_GEMM_DEFAULT));
  EXPECT(c, j < n ? product(i, j) : c(i, j));
  CHECK_HIP(cublasGemmBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, depth, &alpha, (void**)a.list, in,
                                a.ld, (void**)b.list, in, b.ld, &beta, (void**)c.list, out, c.ld, 2, compute,
                                CUBLAS_GEMM_DEFAULT));
  EXPECT(c, product(i, j));
  CHECK_HIP(cublasGemmStridedBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, depth, &alpha, a.data, in,
                                       a.ld, a.stride, b.data, in, b.ld, b.stride, &beta, c.data, out, c.ld,
                                       c.stride, 2, compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
  EXPECT(c, product(i, j));
}

static void mixed_types() {
  mixed_product<__half, __half, __half>(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F);
  mixed_product<__half, float, float>(CUDA_R_16F, CUDA_R_32F, CUDA_R_32F);
  mixed_product<__nv_bfloat16, __nv_bfloat16, float>(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
  mixed_product<signed char, int, int>(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);

  Matrix<__half> x(1, 20), y(1, 20);
  Factor<float> alpha;
  __half dot;
  CHECK_HIP(cublasAxpyEx(handle, 20, alpha, CUDA_R_32F, x.data, CUDA_R_16F, x.ld, y.data, CUDA_R_16F, y.ld,
                         CUDA_R_32F));
  EXPECT(y, alpha * x(i, j) + y(i, j));
  CHECK_HIP(cublasDotEx(handle, 20, x.data, CUDA_R_16F, x.ld, y.data, CUDA_R_16F, y.ld, &dot, CUDA_R_16F,
                        CUDA_R_32F));
  CHECK(abs(to_number(dot) - SUM(20, x(0, k) * y(0, k))) < 0.02);
}

template <class T>
static cublasLtMatrixLayout_t layout_of(const Matrix<T>& matrix, cudaDataType type, bool by_rows = false) {
  cublasLtMatrixLayout_t layout;
  const cublasLtOrder_t order = by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
  CHECK_HIP(cublasLtMatrixLayoutCreate(&layout, type, by_rows ? matrix.columns : matrix.rows,
                                       by_rows ? matrix.rows : matrix.columns, matrix.ld));
  CHECK_HIP(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
  CHECK_HIP(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &matrix.batches,
                                             sizeof(int)));
  CHECK_HIP(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &matrix.stride, 8));
  return layout;
}

template <class T> static void light_product(cudaDataType type, cublasLtEpilogue_t epilogue) {
  const int m = any_size(), n = any_size(), depth = pick(1, 20);
  const auto on_a = CUBLAS_OP_T;
  // NVIDIA's epilogues need matrices that lie by columns, and an auxiliary one whose columns are aligned.
  const bool by_rows = epilogue == CUBLASLT_EPILOGUE_DEFAULT;
  Matrix<T> a(depth, m, 2), b(by_rows ? n : depth, by_rows ? depth : n, 2), c(m, n, 2), d(m, n, 2),
      bias(m, 1), auxiliary(m, n, 2, -m & 7);
  Factor<float> alpha, beta;
  const cublasLtMatrixLayout_t layouts[] = {layout_of(a, type), layout_of(b, type, by_rows),
                                            layout_of(c, type), layout_of(d, type)};
  cublasLtHandle_t light;
  cublasLtMatmulDescOpaque_t own;
  cublasLtMatmulDesc_t how = &own;
  cublasLtMatmulPreference_t wishes;
  CHECK_HIP(cublasLtCreate(&light));
  CHECK_HIP(sizeof(T) == 2 ? cublasLtMatmulDescInit(how, CUBLAS_COMPUTE_32F, CUDA_R_32F)
                           : cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CHECK_HIP(cublasLtMatmulPreferenceCreate(&wishes));
  const auto set = [&](auto attribute, auto value) {
    return cublasLtMatmulDescSetAttribute(how, attribute, &value, sizeof value);
  };
  CHECK_ERROR(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 1), CUBLAS_STATUS_INVALID_VALUE);
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_TRANSA, on_a));
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue));
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data));
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, auxiliary.data));
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t(auxiliary.ld)));
  CHECK_HIP(set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, auxiliary.stride));
  int number;
  CHECK_HIP(
      cublasLtMatmulDescGetAttribute(how, CUBLASLT_MATMUL_DESC_TRANSA, &number, sizeof number, nullptr));
  CHECK_EQ(number, on_a);
  cublasLtMatmulHeuristicResult_t best;
  CHECK_HIP(cublasLtMatmulAlgoGetHeuristic(light, how, layouts[0], layouts[1], layouts[2], layouts[3], wishes,
                                           1, &best, &number));
  CHECK(number == 1 && best.state == CUBLAS_STATUS_SUCCESS && sizeof best == 96);
  CHECK_HIP(cublasLtMatmul(light, how, alpha.host.data(), a.data, layouts[0], b.data, layouts[1],
                           beta.host.data(), c.data, layouts[2], d.data, layouts[3], &best.algo, nullptr, 0,
                           nullptr));

  const auto sum = [&](int i, int j) {
    const Number product =
        SUM(depth, a(k, i + j / n * m) * (by_rows ? b(j % n, k + j / n * depth) : b(k, j)));
    return (alpha * product + beta * c(i, j) + (epilogue & CUBLASLT_EPILOGUE_BIAS ? bias(i, 0) : 0.)).real();
  };
  const auto activated = [&](double x) {
    if (epilogue & CUBLASLT_EPILOGUE_GELU)
      return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return epilogue & CUBLASLT_EPILOGUE_RELU ? fmax(x, 0.) : x;
  };
  EXPECT(d, activated(sum(i, j)));
  EXPECT(auxiliary, epilogue == CUBLASLT_EPILOGUE_GELU_AUX_BIAS ? sum(i, j) : auxiliary(i, j));
  for (auto layout : layouts) CHECK_HIP(cublasLtMatrixLayoutDestroy(layout));
  if (how != &own) CHECK_HIP(cublasLtMatmulDescDestroy(how));
  CHECK_HIP(cublasLtDestroy(light));
}

static void edges() {
  const auto N = CUBLAS_OP_N;
  Matrix<float> a(2, 2, 1, 0), c(2, 2, 1, 0);
  const float zero = 0, one = 1;
  CHECK_ERROR(cublasSgemm(nullptr, N, N, 2, 2, 2, &one, a.data, 2, a.data, 2, &zero, c.data, 2),
              CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK_ERROR(cublasSgemm(handle, N, N, -1, 2, 2, &one, a.data, 2, a.data, 2, &zero, c.data, 2),
              CUBLAS_STATUS_INVALID_VALUE);
  CHECK_ERROR(cublasSgemm(handle, N, N, 2, 2, 2, &one, a.data, 1, a.data, 2, &zero, c.data, 2),
              CUBLAS_STATUS_INVALID_VALUE);
  CHECK_ERROR(
      cublasSgemm(handle, cublasOperation_t(3), N, 2, 2, 2, &one, a.data, 2, a.data, 2, &zero, c.data, 2),
      CUBLAS_STATUS_INVALID_VALUE);
  if (IS_OURS)
    CHECK_ERROR(cublasSgemv(handle, N, 2, 2, &one, a.data, 2, a.data, 0, &zero, c.data, 1),
                CUBLAS_STATUS_INVALID_VALUE);
  CHECK_ERROR(cublasGemmEx(handle, N, N, 2, 2, 2, &one, a.data, CUDA_R_32F, 2, a.data, CUDA_R_32F, 2, &zero,
                           c.data, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK_HIP(cublasSgemm(handle, N, N, 0, 2, 2, &one, nullptr, 1, nullptr, 2, &zero, nullptr, 1));
  CHECK_HIP(cublasSgemv(handle, N, 2, 0, &one, a.data, 2, a.data, 1, &zero, c.data, 1));
  CHECK_HIP(cublasSaxpy(handle, -1, &one, a.data, 1, c.data, 1));
  EXPECT(c, c(i, j));
  CHECK(!strcmp(cublasGetStatusName(CUBLAS_STATUS_ALLOC_FAILED), "CUBLAS_STATUS_ALLOC_FAILED"));

  // What a factor of zero stands before is not read.
  CHECK_HIP(cudaMemset(c.data, 0xff, 16));
  CHECK_HIP(cublasSgemm(handle, N, N, 2, 2, 2, &one, a.data, 2, a.data, 2, &zero, c.data, 2));
  EXPECT(c, SUM(2, a(i, k) * a(k, j)));
  CHECK_HIP(cudaMemset(a.data, 0xff, 16));
  CHECK_HIP(cublasSgemm(handle, N, N, 2, 2, 2, &zero, a.data, 2, a.data, 2, &one, c.data, 2));
  EXPECT(c, c(i, j));
  CHECK_HIP(cublasSgemm(handle, N, N, 2, 2, 0, &one, a.data, 2, a.data, 2, &zero, c.data, 2));
  EXPECT(c, 0);

  CHECK_HIP(cublasSaxpy(handle, 4, &zero, a.data, 1, c.data, 1));
  EXPECT(c, 0);
  // But scaling by zero is a multiplication like any other.
  CHECK_HIP(cublasSscal(handle, 4, &zero, a.data, 1));
  a.download();
  CHECK(isnan(a.host[0]));

  for (float scale : {1e-30f, 1e30f}) {
    float size;
    a.host = {3 * scale, 0, 4 * scale, 0};
    a.upload();
    CHECK_HIP(cublasSnrm2(handle, 4, a.data, 1, &size));
    CHECK(fabs(size / scale - 5) < 1e-5);
  }
  int64_t place = -1;
  CHECK_HIP(cublasIsamax_64(handle, 0, a.data, 1, &place));
  CHECK_EQ(place, 0);
}

// An engine takes the part of a large triangle that is off the diagonal.
static void large_update() {
  const float one = 1;
  Matrix<float> a(300, 3), c(300, 300);
  for (auto stored : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
    CHECK_HIP(cublasSsyrk(handle, stored, CUBLAS_OP_N, 300, 3, &one, a.data, a.ld, &one, c.data, c.ld));
    EXPECT(c, c(i, j) + (is_in(stored, i, j) ? SUM(3, a(i, k) * a(j, k)) : 0.));
  }
}

static void captured() {
  Matrix<float> a(8, 8), c(8, 8);
  const float one = 1;
  in_a_graph(2, [&](cudaStream_t stream) {
    CHECK_HIP(cublasSetStream(handle, stream));
    CHECK_HIP(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a.data, a.ld, a.data, a.ld, &one,
                          c.data, c.ld));
    CHECK_HIP(cublasSaxpy(handle, 8, &one, a.data, 1, c.data, 1));
  });
  EXPECT(c, c(i, j) + 2. * (SUM(8, a(i, k) * a(k, j)) + (j ? 0. : a(i, 0))));
}

int main(int count, char**) {
  CHECK_HIP(cublasCreate(&handle));
  all_levels<float, float>();
  if (count == 1)
    all_levels<double, double>(), all_levels<cuComplex, float>(), all_levels<cuDoubleComplex, double>();
  CHECK_HIP(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  mixed_types();
  light_product<float>(CUDA_R_32F, CUBLASLT_EPILOGUE_DEFAULT);
  light_product<float>(CUDA_R_32F, CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
  light_product<__half>(CUDA_R_16F, CUBLASLT_EPILOGUE_RELU_BIAS);
  edges();
  large_update();
  captured();
  CHECK_HIP(cublasDestroy(handle));
}
