// The kernels of FFT. Each is a template on the type of a complex number; src/kernels.rs launches them.
#include "numbers.h"

enum Form : int { COMPLEX, REAL, HALF };

// Between the caller's array, whose strides count bytes, and packed complex numbers.
struct Packing {
  char* array;
  i64 strides[4];
  Form form;
  void* packed;
  i64 sizes[4];

  // Calls `action(index, address, is_mirrored)` for each packed number.
  template <class Action> INLINE void for_numbers(Action action) const {
    FOR_THREADS(index, sizes[0] * sizes[1] * sizes[2] * sizes[3]) {
      i64 batch = index;
      const i64 z = split(batch, sizes[3]), y = split(batch, sizes[2]), x = split(batch, sizes[1]);
      const bool is_mirrored = form == HALF && z > sizes[3] / 2;
      const auto offset = [&](int axis, i64 at) {
        return (is_mirrored && at ? sizes[axis] - at : at) * strides[axis];
      };
      action(index, array + batch * strides[0] + offset(1, x) + offset(2, y) + offset(3, z), is_mirrored);
    }
  }
};

template <class T> INLINE void pack(const Packing& it) {
  it.for_numbers([&](i64 index, const void* address, bool is_mirrored) {
    const Real<T>* parts = static_cast<const Real<T>*>(address);
    static_cast<T*>(it.packed)[index] =
        conjugate_if(is_mirrored, T{parts[0], it.form == REAL ? 0 : parts[1]});
  });
}

template <class T> INLINE void unpack(const Packing& it) {
  it.for_numbers([&](i64 index, void* address, bool is_mirrored) {
    const T value = static_cast<const T*>(it.packed)[index];
    Real<T>* parts = static_cast<Real<T>*>(address);
    if (is_mirrored) return;
    parts[0] = value.re;
    if (it.form != REAL) parts[1] = value.im;
  });
}

struct Pass {
  const void* from;
  void* to;
  i64 threads, length, inner, other_length, sign;
};

// e to the power of i pi numerator / denominator.
template <class T> INLINE T half_turns(i64 numerator, i64 denominator) {
  const Real<T> angle = Real<T>(numerator) / Real<T>(denominator);
  T z;
  if constexpr (sizeof angle == 4)
    sincospif(angle, &z.im, &z.re);
  else
    sincospi(angle, &z.im, &z.re);
  return z;
}

// The same for the compiler, by Taylor's series, of a whole turn times `part` / `whole`.
constexpr Complex<double> turn(int part, int whole) {
  if (4 * part % whole == 0) {
    const int quarters = 4 * part / whole % 4;
    return {double((quarters == 0) - (quarters == 2)), double((quarters == 1) - (quarters == 3))};
  }
  const double angle = 6.283185307179586477 * (2 * part > whole ? part - whole : part) / whole;
  Complex<double> sum = {1, 0};
  for (int n = 40; n > 0; n--) sum = {1 - sum.im * angle / n, sum.re * angle / n};
  return sum;
}

template <int N> struct Roots {
  Complex<double> at[N];

  constexpr Roots() : at() {
    for (int k = 0; k < N; k++) at[k] = turn(k, N);
  }
};

// x times the kth power of the Nth root of unity.
template <int N, class T> INLINE T turned(T x, int k) {
  constexpr Roots<N> roots;
  if (4 * k % N == 0)
    return k == 0 ? x : 4 * k == N ? T{-x.im, x.re} : 2 * k == N ? T{-x.re, -x.im} : T{x.im, -x.re};
  return x * T{Real<T>(roots.at[k].re), Real<T>(roots.at[k].im)};
}

// The transform with a positive exponent of N numbers, which lie `Step` apart in `from`.
template <int N, int Step = 1, class T> INLINE void small_transform(const T* from, T* to) {
  if constexpr (N % 2) {
#pragma unroll
    for (int k = 0; k < N; k++) {
      to[k] = from[0];
#pragma unroll
      for (int j = 1; j < N; j++) to[k] = to[k] + turned<N>(from[j * Step], j * k % N);
    }
  } else {
    small_transform<N / 2, 2 * Step>(from, to);
    small_transform<N / 2, 2 * Step>(from + Step, to + N / 2);
#pragma unroll
    for (int k = 0; k < N / 2; k++) {
      const T even = to[k], odd = turned<N>(to[k + N / 2], k);
      to[k] = even + odd, to[k + N / 2] = even - odd;
    }
  }
}

// Joins transforms of `other_length` numbers into ones that are `Radix` times as long. A negative exponent
// gives the conjugate of what a positive one makes of the conjugate.
template <int Radix, class T> INLINE void join(const Pass& it) {
  const i64 done = it.other_length, part = it.length / Radix;
  FOR_THREADS(thread, it.threads) {
    i64 line = thread;
    const i64 side = split(line, it.inner), place = split(line, part),
              start = line * it.length * it.inner + side;
    i64 group = place;
    const i64 k = split(group, done);
    T before[Radix], after[Radix];
#pragma unroll
    for (int j = 0; j < Radix; j++) {
      before[j] =
          conjugate_if(it.sign < 0, static_cast<const T*>(it.from)[start + (place + j * part) * it.inner]);
      if (j > 0 && done > 1) before[j] = before[j] * half_turns<T>(2 * j * k, done * Radix);
    }
    small_transform<Radix>(before, after);
#pragma unroll
    for (int j = 0; j < Radix; j++)
      static_cast<T*>(it.to)[start + ((group * Radix + j) * done + k) * it.inner] =
          conjugate_if(it.sign < 0, after[j]);
  }
}

// Bluestein's method. `other_length` is that of a padded line.

template <class T> INLINE T chirp_at(const Pass& it, i64 k) {
  return conjugate_if(it.sign < 0, half_turns<T>(k * k % (2 * it.length), it.length));
}

// Calls `action(thread, k, index)`, where number k of a line of `length` is at `index` among lines of
// `other`.
template <class Action> INLINE void for_numbers(const Pass& it, i64 length, i64 other, Action action) {
  FOR_THREADS(thread, it.threads) {
    i64 line = thread;
    const i64 side = split(line, it.inner), k = split(line, length);
    action(thread, k, (line * other + k) * it.inner + side);
  }
}

template <class T> INLINE void pad(const Pass& it) {
  for_numbers(it, it.other_length, it.length, [&](i64 thread, i64 k, i64 index) {
    static_cast<T*>(it.to)[thread] =
        k < it.length ? static_cast<const T*>(it.from)[index] * chirp_at<T>(it, k) : T{};
  });
}

// It has the factor that undoes the growth of two transforms.
template <class T> INLINE void chirp(const Pass& it) {
  FOR_THREADS(k, it.threads) {
    const i64 distance = min(k, it.other_length - k);
    const T value =
        scaled(make<T>(1 / Real<T>(it.other_length)), conjugate_if(true, chirp_at<T>(it, distance)));
    static_cast<T*>(it.to)[k] = distance < it.length ? value : T{};
  }
}

template <class T> INLINE void multiply(const Pass& it) {
  T* const lines = static_cast<T*>(it.to);
  for_numbers(it, it.other_length, 0, [&](i64 thread, i64 k, i64) {
    lines[thread] = lines[thread] * static_cast<const T*>(it.from)[k];
  });
}

template <class T> INLINE void trim(const Pass& it) {
  for_numbers(it, it.length, it.other_length, [&](i64 thread, i64 k, i64 index) {
    static_cast<T*>(it.to)[thread] = static_cast<const T*>(it.from)[index] * chirp_at<T>(it, k);
  });
}

#define DEFINE_FOR_COMPLEX(name, Parameter)                                                                  \
  DEFINE_IN(name, Parameter, c, Complex<float>)                                                              \
  DEFINE_IN(name, Parameter, z, Complex<double>)
#define DEFINE_RADIX(number)                                                                                 \
  DEFINE(radix##number##_c, Pass, join<number, Complex<float>>)                                              \
  DEFINE(radix##number##_z, Pass, join<number, Complex<double>>)

DEFINE_FOR_COMPLEX(pack, Packing)
DEFINE_FOR_COMPLEX(unpack, Packing)
DEFINE_FOR_COMPLEX(pad, Pass)
DEFINE_FOR_COMPLEX(chirp, Pass)
DEFINE_FOR_COMPLEX(multiply, Pass)
DEFINE_FOR_COMPLEX(trim, Pass)
DEFINE_RADIX(2)
DEFINE_RADIX(3)
DEFINE_RADIX(4)
DEFINE_RADIX(5)
DEFINE_RADIX(7)
DEFINE_RADIX(8)
