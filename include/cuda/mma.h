/* Products of matrices that are spread over a warp's registers, on PTX's `mma`.
 *
 * A fragment is made of tiles of eight rows. Each row belongs to four neighbouring lanes, which hold its
 * elements in order: one register each of a factor, and two elements each of a sum. The right factor is held
 * transposed. */
#pragma once

#include <hip/detail/hide_macros.h>

#include "cuda_bf16.h"

#ifdef __ROSEHIP_KERNELS__
namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
} // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
} // namespace experimental

} // namespace wmma
} // namespace nvcuda

namespace __rosehip {
namespace matrices {
using namespace nvcuda::wmma;

// How the elements of a type are stored, and how many of them share one stored value.
template <class Stored_, int Packed = 1> struct StoredAs {
  using Stored = Stored_;
  static constexpr int packed = Packed;
};
template <class T> struct Element : StoredAs<T> {};
template <> struct Element<precision::tf32> : StoredAs<float> {};
template <> struct Element<nvcuda::wmma::experimental::precision::u4> : StoredAs<unsigned, 8> {};
template <> struct Element<nvcuda::wmma::experimental::precision::s4> : StoredAs<int, 8> {};
template <> struct Element<nvcuda::wmma::experimental::precision::b1> : StoredAs<unsigned, 32> {};

// A lane's share of a matrix with `Rows` rows and `Columns` columns of elements, as tiles hold it.
template <class T, int Rows, int Columns, bool IsSum> struct Tiles {
  using storage_element_type = typename Element<T>::Stored;
  using element_type = choose<__is_same(T, precision::tf32), float, T>;
  enum { num_elements = Rows * Columns / 32, num_storage_elements = num_elements / Element<T>::packed };

  alignas(4) alignas(storage_element_type) storage_element_type x[num_storage_elements];

  static constexpr int __row_tiles = Rows / 8;
  // The stored values that a lane has of one tile.
  static constexpr int __run = IsSum                              ? 2
                               : sizeof(storage_element_type) < 4 ? 4 / sizeof(storage_element_type)
                                                                  : 1;

  // Where `x[index]` lies in memory. `stride` elements part its rows, or else its columns.
  static __ROSEHIP_D u32 __place(int index, u32 stride, bool by_rows) {
    const u32 tile = u32(index / __run), lane = __rosehip_lane_id(), step = stride / Element<T>::packed;
    const u32 row = tile % __row_tiles * 8 + lane / 4;
    const u32 column = (tile / __row_tiles * 4 + lane % 4) * __run + u32(index % __run);
    return by_rows ? row * step + column : column * step + row;
  }

  __ROSEHIP_D void __load(const storage_element_type* from, u32 stride, bool by_rows) {
    const int run = by_rows ? __run : 1;
#pragma unroll
    for (int i = 0; i < num_storage_elements; i += __run) {
      if (run > 1)
        __builtin_memcpy(static_cast<void*>(x + i),
                         __builtin_assume_aligned(from + __place(i, stride, true), __run * sizeof *x),
                         __run * sizeof *x);
      else
        for (int j = i; j < i + __run; ++j) x[j] = from[__place(j, stride, by_rows)];
    }
  }

  // A factor's register.
  __ROSEHIP_D u32 __tile(int row, int column) const {
    u32 bits;
    __builtin_memcpy(&bits, x + (column * __row_tiles + row) * __run, sizeof bits);
    return bits;
  }
};

// PTX's shapes have at least as many rows as columns, so a wider product is worked out transposed.
template <class Use, int M, int N, int K, class T>
using TilesOf = choose<__is_same(Use, accumulator), Tiles<T, (M < N ? N : M), (M < N ? M : N), true>,
                       Tiles<T, __is_same(Use, matrix_a) ? M : N, K, false>>;

// Adds the product of one instruction to four sums: of the two row tiles of `a` from `row`, with the tile
// `column` of `b`.
#define __ROSEHIP_MMA(opcode, constraint, factors, ...)                                                      \
  __asm__ volatile("mma.sync.aligned." opcode " {%0, %1, %2, %3}, " factors ", {%0, %1, %2, %3};"            \
                   : "+" constraint(sums[0]), "+" constraint(sums[1]), "+" constraint(sums[2]),              \
                     "+" constraint(sums[3])                                                                 \
                   : __VA_ARGS__)
#define __ROSEHIP_TWO_DEEP                                                                                   \
  "r"(a.__tile(row, 0)), "r"(a.__tile(row + 1, 0)), "r"(a.__tile(row, 1)), "r"(a.__tile(row + 1, 1)),        \
      "r"(b.__tile(column, 0)), "r"(b.__tile(column, 1))
#define __ROSEHIP_MMA_STEP(T, K, Sum)                                                                        \
  template <int M, int N>                                                                                    \
  __ROSEHIP_D void step(Sum* sums, const Tiles<T, M, K, false>& a, int row, const Tiles<T, N, K, false>& b,  \
                        int column, __attribute__((unused)) bool saturates)
#define __ROSEHIP_DEFINE(T, K, types)                                                                        \
  __ROSEHIP_MMA_STEP(T, K, float) {                                                                          \
    __ROSEHIP_MMA("m16n8k" #K ".row.col." types, "f", "{%4, %5, %6, %7}, {%8, %9}", __ROSEHIP_TWO_DEEP);     \
  }
__ROSEHIP_DEFINE(__half, 16, "f32.f16.f16.f32")
__ROSEHIP_DEFINE(__nv_bfloat16, 16, "f32.bf16.bf16.f32")
__ROSEHIP_DEFINE(precision::tf32, 8, "f32.tf32.tf32.f32")
#undef __ROSEHIP_DEFINE

__ROSEHIP_MMA_STEP(__half, 16, __half) {
  u32 pairs[2];
  __builtin_memcpy(pairs, sums, sizeof pairs);
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
      : "+r"(pairs[0]), "+r"(pairs[1])
      : __ROSEHIP_TWO_DEEP);
  __builtin_memcpy(static_cast<void*>(sums), pairs, sizeof pairs);
}

#define __ROSEHIP_BYTES(modifier, type)                                                                      \
  __ROSEHIP_MMA("m16n8k16.row.col" modifier ".s32." #type "." #type ".s32", "r", "{%4, %5}, {%6}",           \
                "r"(a.__tile(row, 0)), "r"(a.__tile(row + 1, 0)), "r"(b.__tile(column, 0)))
#define __ROSEHIP_DEFINE(T, type)                                                                            \
  __ROSEHIP_MMA_STEP(T, 16, int) {                                                                           \
    if (saturates)                                                                                           \
      __ROSEHIP_BYTES(".satfinite", type);                                                                   \
    else                                                                                                     \
      __ROSEHIP_BYTES("", type);                                                                             \
  }
__ROSEHIP_DEFINE(signed char, s8)
__ROSEHIP_DEFINE(unsigned char, u8)
#undef __ROSEHIP_DEFINE

template <class Sum, class T, int M, int N, int K>
__ROSEHIP_D enable_if<(M >= N), void> add_product(Sum* sums, const Tiles<T, M, K, false>& a,
                                                  const Tiles<T, N, K, false>& b, bool saturates) {
#pragma unroll
  for (int tile = 0; tile < M / 8 * (N / 8); tile += 2)
    step(sums + 2 * tile, a, tile % (M / 8), b, tile / (M / 8), saturates);
}
template <class Sum, class T, int M, int N, int K>
__ROSEHIP_D enable_if<(M < N), void> add_product(Sum* sums, const Tiles<T, M, K, false>& a,
                                                 const Tiles<T, N, K, false>& b, bool saturates) {
  add_product(sums, b, a, saturates);
}

// The shapes of one tile.
#define __ROSEHIP_TILE_MMA(opcode, constraint)                                                               \
  __asm__ volatile("mma.sync.aligned." opcode " {%0, %1}, {%2}, {%3}, {%0, %1};"                             \
                   : "+" constraint(sums[0]), "+" constraint(sums[1])                                        \
                   : constraint(a.x[0]), constraint(b.x[0]))
__ROSEHIP_D void add_product(double* sums, const Tiles<double, 8, 4, false>& a,
                             const Tiles<double, 8, 4, false>& b, bool) {
  __ROSEHIP_TILE_MMA("m8n8k4.row.col.f64.f64.f64.f64", "d");
}
#define __ROSEHIP_DEFINE(type)                                                                               \
  __ROSEHIP_D void add_product(                                                                              \
      int* sums, const Tiles<nvcuda::wmma::experimental::precision::type, 8, 32, false>& a,                  \
      const Tiles<nvcuda::wmma::experimental::precision::type, 8, 32, false>& b, bool saturates) {           \
    if (saturates)                                                                                           \
      __ROSEHIP_TILE_MMA("m8n8k32.row.col.satfinite.s32." #type "." #type ".s32", "r");                      \
    else                                                                                                     \
      __ROSEHIP_TILE_MMA("m8n8k32.row.col.s32." #type "." #type ".s32", "r");                                \
  }
__ROSEHIP_DEFINE(s4)
__ROSEHIP_DEFINE(u4)
#undef __ROSEHIP_DEFINE

template <class T> __ROSEHIP_D T filled(exactly<T> value, Element<T>) { return value; }
template <class T, class Stored = typename Element<T>::Stored, enable_if<!__is_same(T, Stored)> = 0>
__ROSEHIP_D Stored filled(exactly<Stored> value, Element<T>) {
  constexpr u32 field = ~0u >> (32 - 32 / Element<T>::packed);
  return bit_cast<Stored>((bits_of(value) & field) * (~0u / field));
}

} // namespace matrices
} // namespace __rosehip

namespace nvcuda {
namespace wmma {

template <class Use, int M, int N, int K, class T, class Layout = void>
class fragment : public __rosehip::matrices::TilesOf<Use, M, N, K, T> {};

template <class Use, int M, int N, int K, class T, class Layout, class Value>
__ROSEHIP_D void fill_fragment(fragment<Use, M, N, K, T, Layout>& tiles, const Value& value) {
  using Element = __rosehip::matrices::Element<T>;
#pragma unroll
  for (auto& stored : tiles.x)
    stored = __rosehip::matrices::filled(typename Element::Stored(value), Element());
}

// Elements of less than a byte come by a pointer of any type.
template <class Use, int M, int N, int K, class T, class Layout>
__ROSEHIP_D void
load_matrix_sync(fragment<Use, M, N, K, T, Layout>& factor,
                 const __rosehip::choose<__rosehip::matrices::Element<T>::packed == 1,
                                         typename __rosehip::matrices::Element<T>::Stored, void>* from,
                 unsigned stride) {
  static_assert(!__is_same(Use, accumulator), "an accumulator is loaded with a layout");
  using Stored = typename __rosehip::matrices::Element<T>::Stored;
  factor.__load(static_cast<const Stored*>(from), stride,
                __is_same(Use, matrix_a) == __is_same(Layout, row_major));
}

template <int M, int N, int K, class T>
__ROSEHIP_D void load_matrix_sync(fragment<accumulator, M, N, K, T>& sums, const __rosehip::exactly<T>* from,
                                  unsigned stride, layout_t layout) {
  sums.__load(from, stride, (layout == mem_row_major) == (M >= N));
}

template <int M, int N, int K, class T>
__ROSEHIP_D void store_matrix_sync(__rosehip::exactly<T>* to, const fragment<accumulator, M, N, K, T>& sums,
                                   unsigned stride, layout_t layout) {
  __syncwarp();
#pragma unroll
  for (int i = 0; i < sums.num_elements; ++i)
    to[sums.__place(i, stride, (layout == mem_row_major) == (M >= N))] = sums.x[i];
  __syncwarp();
}

// d = a * b + c. Only sums of integers saturate.
template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
__ROSEHIP_D void mma_sync(fragment<accumulator, M, N, K, D>& d,
                          const fragment<matrix_a, M, N, K, T, LayoutA>& a,
                          const fragment<matrix_b, M, N, K, T, LayoutB>& b,
                          const fragment<accumulator, M, N, K, C>& c, bool saturates = false) {
  __rosehip::choose<__is_same(C, D), D, float> sums[M * N / 32];
#pragma unroll
  for (int i = 0; i < c.num_elements; ++i) sums[i] = static_cast<decltype(__rosehip::decayed(*sums))>(c.x[i]);
  __rosehip::matrices::add_product(sums, a, b, saturates);
#pragma unroll
  for (int i = 0; i < d.num_elements; ++i) d.x[i] = D(sums[i]);
}

__ROSEHIP_D void bmma_sync(fragment<accumulator, 8, 8, 128, int>& d,
                           const fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major>& a,
                           const fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major>& b,
                           const fragment<accumulator, 8, 8, 128, int>& c,
                           experimental::bmmaBitOp operation = experimental::bmmaBitOpXOR,
                           experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
  int* sums = (d = c).x;
  if (operation == experimental::bmmaBitOpXOR)
    __ROSEHIP_TILE_MMA("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", "r");
  else
    __ROSEHIP_TILE_MMA("m8n8k128.row.col.s32.b1.b1.s32.and.popc", "r");
}

__ROSEHIP_D float __float_to_tf32(float value) {
  __asm__("cvt.rna.tf32.f32 %0, %0;" : "+f"(value));
  return value;
}

} // namespace wmma
} // namespace nvcuda
#endif

#include <hip/detail/restore_macros.h>
