// The kernels of BLAS. Each is a template on the type of its arithmetic; src/kernels.rs launches them.
#include "matrix.h"
#include "reduce.h"

// c = alpha a b + beta c. A factor of zero means that its operands are not read.
struct Product {
  Scalar alpha, beta;
  Matrix a, b, c;
  i64 batches;
};

template <class T> INLINE void accumulate(const Matrix& c, i64 row, i64 column, T alpha, T sum, T beta) {
  if (row >= c.rows || column >= c.columns || !c.stores(row, column)) return;
  // Not even the imaginary parts on a Hermitian diagonal are cleared then.
  if (equals(alpha, 0) && equals(beta, 1)) return;
  const T term = scaled(alpha, sum);
  c.set(row, column, equals(beta, 0) ? term : term + scaled(beta, c.get<T>(row, column)));
}

// A block makes a tile of c, and each thread a few of its elements.
constexpr int SIDE = 16, PER_THREAD = 4, TILE = SIDE * PER_THREAD, DEPTH = 16;

// Reads a piece of a matrix, or with `transposed` of its transpose. Neighbouring threads read neighbouring
// elements.
template <class T>
INLINE void read_tile(T (&tile)[DEPTH][TILE + 1], const Matrix& from, bool transposed, i64 first,
                      i64 first_k) {
  const bool along_k = (from.row_stride == 1) == transposed;
  for (int i = threadIdx.x; i < DEPTH * TILE; i += THREADS) {
    const int k = along_k ? i % DEPTH : i / TILE, x = along_k ? i / DEPTH : i % TILE;
    const i64 row = transposed ? first_k + k : first + x, column = transposed ? first + x : first_k + k;
    tile[k][x] = row < from.rows && column < from.columns ? from.get<T>(row, column) : make<T>(0);
  }
}

template <class T> INLINE void product(const Product& it) {
  using Tile = T[DEPTH][TILE + 1];
  __shared__ Tile of_a, of_b;
  const T alpha = it.alpha.get<T>(), beta = it.beta.get<T>();
  const i64 down = (it.c.rows + TILE - 1) / TILE, across = (it.c.columns + TILE - 1) / TILE;
  const i64 depth = equals(alpha, 0) ? 0 : it.a.columns;
  const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
  FOR_BLOCKS(tile, down * across * it.batches) {
    const i64 row = tile % down * TILE, column = tile / down % across * TILE, batch = tile / down / across;
    T sums[PER_THREAD][PER_THREAD] = {};
    for (i64 first_k = 0; first_k < depth; first_k += DEPTH) {
      read_tile(of_a, it.a.of_batch(batch), false, row, first_k);
      read_tile(of_b, it.b.of_batch(batch), true, column, first_k);
      __syncthreads();
      for (int k = 0; k < DEPTH; k++)
#pragma unroll
        for (int j = 0; j < PER_THREAD; j++)
#pragma unroll
          for (int i = 0; i < PER_THREAD; i++)
            sums[j][i] = sums[j][i] + of_a[k][x + i * SIDE] * of_b[k][y + j * SIDE];
      __syncthreads();
    }
    const Matrix c = it.c.of_batch(batch);
#pragma unroll
    for (int j = 0; j < PER_THREAD; j++)
#pragma unroll
      for (int i = 0; i < PER_THREAD; i++)
        accumulate(c, row + x + i * SIDE, column + y + j * SIDE, alpha, sums[j][i], beta);
  }
}

// The product where b has one column. A block takes SIDE rows, and SIDE threads share each row.
template <class T> INLINE void product_with_vector(const Product& it) {
  __shared__ T parts[SIDE][SIDE + 1];
  const i64 down = (it.c.rows + SIDE - 1) / SIDE, depth = equals(it.alpha.get<T>(), 0) ? 0 : it.a.columns;
  const int near = threadIdx.x % SIDE, far = threadIdx.x / SIDE;
  const int x = it.a.row_stride == 1 ? near : far, part = it.a.row_stride == 1 ? far : near;
  FOR_BLOCKS(tile, down * it.batches) {
    const i64 row = tile % down * SIDE + x, batch = tile / down;
    T sum = make<T>(0);
    if (row < it.c.rows && depth) {
      const Matrix a = it.a.of_batch(batch), b = it.b.of_batch(batch);
      for (i64 k = part; k < depth; k += SIDE) sum = sum + a.get<T>(row, k) * b.get<T>(k, 0);
    }
    parts[x][part] = sum;
    __syncthreads();
    if (part == 0) {
      for (int i = 1; i < SIDE; i++) sum = sum + parts[x][i];
      // Intel's compiler for CPUs crashes if complex factors are read before the barrier.
      accumulate(it.c.of_batch(batch), row, 0, it.alpha.get<T>(), sum, it.beta.get<T>());
    }
    __syncthreads();
  }
}

// c = alpha a + beta b.
template <class T> INLINE void sum(const Product& it) {
  const T alpha = it.alpha.get<T>(), beta = it.beta.get<T>();
  for_elements(it.c, it.batches, [&](i64 batch, i64 row, i64 column) {
    T value = equals(alpha, 0) ? make<T>(0) : scaled(alpha, it.a.of_batch(batch).get<T>(row, column));
    if (!equals(beta, 0)) value = value + scaled(beta, it.b.of_batch(batch).get<T>(row, column));
    it.c.of_batch(batch).set(row, column, value);
  });
}

// c = alpha c, for a vector. Even a factor of zero keeps what is not a number.
template <class T> INLINE void scale(const Product& it) {
  const T alpha = it.alpha.get<T>();
  FOR_THREADS(i, it.c.rows) it.c.set(i, 0, scaled(alpha, it.c.get<T>(i, 0)));
}

// c = function(a), element by element.
template <class T, class Function> INLINE void activate(const Product& it, Function function) {
  for_elements(it.c, it.batches, [&](i64 batch, i64 row, i64 column) {
    it.c.of_batch(batch).set(row, column, function(it.a.of_batch(batch).get<T>(row, column)));
  });
}

template <class T> INLINE void rectify(const Product& it) {
  activate<T>(it, [](T x) { return x < 0 ? 0 : x; });
}

// In the approximation by tanh that the vendors' libraries document.
template <class T> INLINE void gelu(const Product& it) {
  activate<T>(it,
              [](T x) { return x / 2 * (1 + tanh(T(0.7978845608028654) * (x + T(0.044715) * x * x * x))); });
}

// c = a times b, element by element.
template <class T> INLINE void elementwise_product(const Product& it) {
  for_elements(it.c, 1, [&](i64, i64 row, i64 column) {
    it.c.set(row, column, it.a.get<T>(row, column) * it.b.get<T>(row, column));
  });
}

// Of the vectors a and b.
template <class T> INLINE void exchange(const Product& it) {
  FOR_THREADS(i, it.a.rows) {
    const T x = it.a.get<T>(i, 0), y = it.b.get<T>(i, 0);
    it.a.set(i, 0, y);
    it.b.set(i, 0, x);
  }
}

// Turns the vectors a and b by the cosine alpha and the sine beta.
template <class T> INLINE void rotate(const Product& it) {
  const T cosine = it.alpha.get<T>(), sine = it.beta.get<T>();
  FOR_THREADS(i, it.a.rows) {
    const T x = it.a.get<T>(i, 0), y = it.b.get<T>(i, 0);
    it.a.set(i, 0, cosine * x + sine * y);
    it.b.set(i, 0, cosine * y - conjugate_if(true, sine) * x);
  }
}

// c becomes the solution x of a x = c, for a small triangle a. A thread takes one column.
template <class T> INLINE void substitute(const Product& it) {
  const i64 n = it.c.rows;
  FOR_THREADS(task, it.c.columns * it.batches) {
    const i64 column = task % it.c.columns;
    const Matrix a = it.a.of_batch(task / it.c.columns), c = it.c.of_batch(task / it.c.columns);
    const auto nth = [&](i64 step) { return a.flags & LOWER ? step : n - 1 - step; };
    for (i64 step = 0; step < n; step++) {
      T value = c.get<T>(nth(step), column);
      for (i64 k = 0; k < step; k++) value = value - a.get<T>(nth(step), nth(k)) * c.get<T>(nth(k), column);
      c.set(nth(step), column, value / a.get<T>(nth(step), nth(step)));
    }
  }
}

struct Pivoted {
  Matrix a;
  // For each matrix and row, the row that it was exchanged with, counted from 1. Null for no exchanges.
  int* pivots;
  // For each matrix, 0 or the first row, counted from 1, whose pivot is zero.
  int* info;
  i64 batches;
  i64 backwards;
};

template <class T> INLINE void exchange_rows(const Matrix& a, i64 one, i64 other, i64 column) {
  const T kept = a.get<T>(one, column);
  a.set(one, column, a.get<T>(other, column));
  a.set(other, column, kept);
}

template <class T> INLINE void apply_pivots(const Pivoted& it) {
  const i64 n = it.a.rows;
  FOR_THREADS(task, it.a.columns * it.batches) {
    const i64 batch = task / it.a.columns;
    for (i64 step = 0; step < n; step++) {
      const i64 row = it.backwards ? n - 1 - step : step, other = it.pivots[batch * n + row] - 1;
      if (other >= 0 && other < n) exchange_rows<T>(it.a.of_batch(batch), row, other, task % it.a.columns);
    }
  }
}

// LU factorisation in place. A block takes one matrix.
template <class T> INLINE void factor(const Pivoted& it) {
  __shared__ i64 chosen;
  const i64 n = it.a.rows;
  FOR_BLOCKS(batch, it.batches) {
    const Matrix a = it.a.of_batch(batch);
    int first_zero = 0;
    for (i64 k = 0; k < n; k++) {
      if (threadIdx.x == 0) {
        i64 best = k;
        for (i64 row = k + 1; it.pivots && row < n; row++)
          if (magnitude(a.get<T>(row, k)) > magnitude(a.get<T>(best, k))) best = row;
        if (it.pivots) it.pivots[batch * n + k] = best + 1;
        chosen = best;
      }
      __syncthreads();
      for (i64 column = threadIdx.x; column < n; column += THREADS) exchange_rows<T>(a, k, chosen, column);
      __syncthreads();
      const T pivot = a.get<T>(k, k);
      if (equals(pivot, 0) && !first_zero) first_zero = k + 1;
      for (i64 row = k + 1 + threadIdx.x; row < n && !equals(pivot, 0); row += THREADS)
        a.set(row, k, a.get<T>(row, k) / pivot);
      __syncthreads();
      const i64 rest = n - k - 1;
      for (i64 i = threadIdx.x; i < rest * rest; i += THREADS) {
        const i64 row = k + 1 + i % rest, column = k + 1 + i / rest;
        a.set(row, column, a.get<T>(row, column) - a.get<T>(row, k) * a.get<T>(k, column));
      }
      __syncthreads();
    }
    if (threadIdx.x == 0 && it.info) it.info[batch] = first_zero;
  }
}

template <class T> INLINE void find_zero_pivots(const Pivoted& it) {
  FOR_THREADS(batch, it.batches) {
    const Matrix a = it.a.of_batch(batch);
    int first = 0;
    for (i64 k = a.rows; k > 0; k--)
      if (equals(a.get<T>(k - 1, k - 1), 0)) first = k;
    it.info[batch] = first;
  }
}

// Makes Householder's reflector 1 - tau v v' that clears column k under the diagonal, and returns tau. The
// column keeps v there, whose first element is 1.
template <class T> INLINE T make_reflector(const Matrix& a, i64 k) {
  const T head = a.get<T>(k, k);
  Real<T> largest = 0, squares = 0;
  bool is_clear = imaginary(head) == 0;
  for (i64 row = k + 1; row < a.rows; row++) {
    const T element = a.get<T>(row, k);
    largest = fmax(largest, modulus(element)), is_clear &= equals(element, 0);
  }
  if (is_clear) return make<T>(0);
  largest = fmax(largest, modulus(head));
  for (i64 row = k; row < a.rows; row++) {
    const Real<T> part = modulus(a.get<T>(row, k)) / largest;
    squares += part * part;
  }
  const T diagonal = make<T>(-copysign(largest * sqrt(squares), real(head)));
  for (i64 row = k + 1; row < a.rows; row++) a.set(row, k, a.get<T>(row, k) / (head - diagonal));
  a.set(k, k, diagonal);
  return (diagonal - head) / diagonal;
}

// QR factorisation of a in place, whose reflectors b undergoes too. c gets their taus. A block takes one
// matrix, and a thread a column.
template <class T> INLINE void reflect(const Product& it) {
  __shared__ T tau;
  FOR_BLOCKS(batch, it.batches) {
    const Matrix a = it.a.of_batch(batch), b = it.b.of_batch(batch);
    for (i64 k = 0; k < min(a.rows, a.columns); k++) {
      if (threadIdx.x == 0) {
        tau = make_reflector<T>(a, k);
        if (it.c.rows) it.c.of_batch(batch).set(k, 0, tau);
      }
      __syncthreads();
      for (i64 task = k + 1 + threadIdx.x; task < a.columns + b.columns; task += THREADS) {
        const Matrix x = task < a.columns ? a : b;
        const i64 column = task < a.columns ? task : task - a.columns;
        const auto v = [&](i64 row) { return row == k ? make<T>(1) : a.get<T>(row, k); };
        T along = make<T>(0);
        for (i64 row = k; row < a.rows; row++)
          along = along + conjugate_if(true, v(row)) * x.get<T>(row, column);
        along = conjugate_if(true, tau) * along;
        for (i64 row = k; row < a.rows; row++) x.set(row, column, x.get<T>(row, column) - v(row) * along);
      }
      __syncthreads();
    }
  }
}

DEFINE_IN(product, Product, i, int)
DEFINE_IN(product_with_vector, Product, i, int)
DEFINE_IN(sum, Product, i, int)
DEFINE_IN(rectify, Product, s, float)
DEFINE_IN(rectify, Product, d, double)
DEFINE_IN(gelu, Product, s, float)
DEFINE_IN(gelu, Product, d, double)
DEFINE_FOR_FLOATS(product, Product)
DEFINE_FOR_FLOATS(product_with_vector, Product)
DEFINE_FOR_FLOATS(sum, Product)
DEFINE_FOR_FLOATS(scale, Product)
DEFINE_FOR_FLOATS(elementwise_product, Product)
DEFINE_FOR_FLOATS(exchange, Product)
DEFINE_FOR_FLOATS(rotate, Product)
DEFINE_FOR_FLOATS(substitute, Product)
DEFINE_FOR_FLOATS(apply_pivots, Pivoted)
DEFINE_FOR_FLOATS(factor, Pivoted)
DEFINE_FOR_FLOATS(find_zero_pivots, Pivoted)
DEFINE_FOR_FLOATS(reflect, Product)
DEFINE_FOR_FLOATS(reduce, Reduction)
