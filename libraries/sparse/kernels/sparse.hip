// The kernels of SPARSE. Those of the products, which src/products.rs launches, are templates on the type of
// their arithmetic.
#include "conversions.h"
#include "solvers.h"
#include "sort.h"
#include "sums.h"

// c = alpha a b + beta c. A beta of zero means that c is not read.
struct Product {
  Scalar alpha, beta;
  Entries a;
  Matrix b, c;
  i64 batches, option;
};

// `option` threads share each element of c.
template <class T> INLINE void by_rows(const Product& it) {
  __shared__ T parts[THREADS];
  const int lanes = int(it.option), lane = threadIdx.x & (lanes - 1), per_block = THREADS / lanes;
  const i64 elements = it.c.rows * it.c.columns * it.batches;
  const bool is_by_rows = it.b.column_stride == 1;
  FOR_BLOCKS(block, (elements + per_block - 1) / per_block) {
    i64 batch = block * per_block + (threadIdx.x >> __builtin_ctz(lanes));
    const bool exists = batch < elements;
    const i64 near = split(batch, is_by_rows ? it.c.columns : it.c.rows);
    const i64 far = split(batch, is_by_rows ? it.c.rows : it.c.columns);
    const i64 row = is_by_rows ? far : near, column = is_by_rows ? near : far;
    T sum = make<T>(0);
    if (exists) {
      const Matrix b = it.b.of_batch(batch);
      for (i64 entry = it.a.start(row, batch) + lane, end = it.a.start(row + 1, batch); entry < end;
           entry += lanes) {
        const i64 k = it.a.column(entry, batch);
        if (it.a.has(row, k)) sum = sum + it.a.value<T>(entry, batch) * b.get<T>(k, column);
      }
    }
    parts[threadIdx.x] = sum;
    __syncthreads();
    if (exists && lane == 0) {
      for (int i = 1; i < lanes; i++) sum = sum + parts[threadIdx.x + i];
      // Intel's compiler for CPUs crashes if complex factors are read before the barrier.
      const T alpha = it.alpha.get<T>(), beta = it.beta.get<T>();
      const Matrix c = it.c.of_batch(batch);
      c.set(row, column,
            scaled(alpha, sum) + (equals(beta, 0) ? make<T>(0) : scaled(beta, c.get<T>(row, column))));
    }
    __syncthreads();
  }
}

// c += alpha a b, or with `option` the same for the transpose of a.
template <class T> INLINE void by_entries(const Product& it) {
  const T alpha = it.alpha.get<T>();
  FOR_THREADS(task, it.a.count * it.c.columns * it.batches) {
    i64 batch = task;
    const i64 column = split(batch, it.c.columns), entry = split(batch, it.a.count);
    const i64 i = it.a.row(entry, batch), j = it.a.column(entry, batch);
    if (!it.a.has(i, j)) continue;
    const T term =
        scaled(alpha, it.a.value<T>(entry, batch) * it.b.of_batch(batch).get<T>(it.option ? i : j, column));
    const i64 index = it.c.of_batch(batch).index(it.option ? j : i, column);
    Real<T>* const sum = reinterpret_cast<Real<T>*>(static_cast<T*>(it.c.data) + index);
    atomicAdd(sum, real(term));
    if constexpr (is_complex<T>) atomicAdd(sum + 1, imaginary(term));
  }
}

// c = beta b.
template <class T> INLINE void assign(const Product& it) {
  const T beta = it.beta.get<T>();
  for_elements(it.c, it.batches, [&](i64 batch, i64 row, i64 column) {
    const T value = equals(beta, 0) ? make<T>(0) : scaled(beta, it.b.of_batch(batch).get<T>(row, column));
    it.c.of_batch(batch).set(row, column, value);
  });
}

// a = alpha b c + beta a, at the entries of a.
template <class T> INLINE void sampled(const Product& it) {
  const T alpha = it.alpha.get<T>(), beta = it.beta.get<T>();
  FOR_THREADS(task, it.a.count * it.batches) {
    i64 batch = task;
    const i64 entry = split(batch, it.a.count), row = it.a.row(entry, batch),
              column = it.a.column(entry, batch);
    if (!it.a.has(row, column)) continue;
    const Matrix b = it.b.of_batch(batch), c = it.c.of_batch(batch);
    T sum = make<T>(0);
    for (i64 k = 0; k < b.columns; k++) sum = sum + b.get<T>(row, k) * c.get<T>(k, column);
    const T old = equals(beta, 0) ? make<T>(0) : scaled(beta, it.a.value<T>(entry, batch));
    store(it.a.values, it.a.type, entry + batch * it.a.batch_strides[1], scaled(alpha, sum) + old);
  }
}

// The steps of a product of sparse matrices.
struct Expansion {
  Scalar alpha;
  Entries a, b, result;
  i64 *starts, *places;

  // How many terms an entry of a gives.
  INLINE i64 terms(i64 entry) const {
    const i64 k = entry < a.count ? a.column(entry) : -1;
    return k >= 0 && k < b.rows ? max(b.start(k + 1) - b.start(k), 0ll) : 0;
  }

  INLINE bool has_new_key(i64 entry) const {
    return entry < a.count && (entry == 0 || a.major.get(entry) != a.major.get(entry - 1));
  }
};

INLINE void count_each(const Expansion& it) { FOR_THREADS(i, it.a.count + 1) it.starts[i] = it.terms(i); }

INLINE void mark_each(const Expansion& it) {
  FOR_THREADS(i, it.a.count + 1) it.starts[i] = it.has_new_key(i);
}

template <class T> INLINE void write_terms(const Expansion& it) {
  FOR_THREADS(i, it.a.count) {
    const i64 row = it.a.row(i), terms = it.terms(i), first = terms ? it.b.start(it.a.column(i)) : 0;
    for (i64 j = 0; j < terms; j++) {
      it.result.major.set(it.starts[i] + j, key_of(row, it.b.column(first + j)));
      static_cast<T*>(it.result.values)[it.starts[i] + j] = it.a.value<T>(i) * it.b.value<T>(first + j);
    }
  }
}

// Here `a` has the sorted terms.
template <class T> INLINE void add_up_terms(const Expansion& it) {
  FOR_THREADS(first, it.a.count) {
    if (!it.has_new_key(first)) continue;
    T sum = make<T>(0);
    for (i64 i = first; i < it.a.count && (i == first || !it.has_new_key(i)); i++)
      sum = sum + it.a.value<T>(it.places ? it.places[i] : i);
    it.result.major.set(it.starts[first], it.a.major.get(first));
    store(it.result.values, it.result.type, it.starts[first], scaled(it.alpha.get<T>(), sum));
  }
}

DEFINE(count_terms, Expansion, count_each)
DEFINE(mark_new_keys, Expansion, mark_each)
DEFINE_FOR_FLOATS(by_rows, Product)
DEFINE_FOR_FLOATS(by_entries, Product)
DEFINE_FOR_FLOATS(assign, Product)
DEFINE_FOR_FLOATS(sampled, Product)
DEFINE_FOR_FLOATS(write_terms, Expansion)
DEFINE_FOR_FLOATS(add_up_terms, Expansion)
