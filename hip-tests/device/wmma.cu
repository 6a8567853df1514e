// Warp-wide matrix products in each shape and type, against sums that one thread works out.
// DEVICES: cpu system
#include <mma.h>

#include "cuda_support.h"

using namespace nvcuda::wmma;

// Every matrix lies in a square of this size. Its numbers are small, so that sums are exact.
constexpr int stride = 32;

__device__ int number(int matrix, int row, int column) {
  return (row * 7 + column * (3 + 2 * matrix) + row * column) % 5;
}

template <class T, class Layout> __device__ void fill(T* square, int matrix) {
  for (int row = 0, column = threadIdx.x; row < stride; ++row)
    square[std::is_same_v<Layout, row_major> ? row * stride + column : column * stride + row] =
        T(float(number(matrix, row, column)));
}

template <int M, int N, int K, class Factor, class Stored, class Sum, class LayoutA, class LayoutB>
__global__ void multiply() {
  __shared__ __align__(32) Stored a[stride * stride], b[stride * stride];
  __shared__ __align__(32) Sum c[stride * stride];
  fill<Stored, LayoutA>(a, 0), fill<Stored, LayoutB>(b, 1), fill<Sum, col_major>(c, 2);
  __syncthreads();

  fragment<matrix_a, M, N, K, Factor, LayoutA> left;
  fragment<matrix_b, M, N, K, Factor, LayoutB> right;
  fragment<accumulator, M, N, K, Sum> sums, ones;
  load_matrix_sync(left, a, stride);
  load_matrix_sync(right, b, stride);
  load_matrix_sync(sums, c, stride, mem_col_major);
  mma_sync(sums, left, right, sums);
  fill_fragment(ones, Sum(1.f));
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] += ones.x[i];
  __syncthreads();
  store_matrix_sync(c, sums, stride, mem_row_major);
  __syncthreads();

  for (int row = 0, column = threadIdx.x; row < M && column < N; ++row) {
    int expected = number(2, row, column) + 1;
    for (int k = 0; k < K; ++k) expected += number(0, row, k) * number(1, k, column);
    EXPECT(float(c[row * stride + column]) == expected);
  }
}

// Rows of 128 bits, as single bits and as signed numbers of four.
__global__ void multiply_packed() {
  __shared__ __align__(32) unsigned a[8][4], b[8][4];
  __shared__ __align__(32) int c[2][8][8];
  a[threadIdx.x / 4][threadIdx.x % 4] = (threadIdx.x + 1) * 0x9e3779b9;
  b[threadIdx.x / 4][threadIdx.x % 4] = (threadIdx.x + 5) * 0x85ebca6b;
  __syncthreads();

  fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major> left_bits;
  fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major> right_bits;
  fragment<accumulator, 8, 8, 128, int> counts;
  load_matrix_sync(left_bits, a, 128), load_matrix_sync(right_bits, b, 128), fill_fragment(counts, 0);
  bmma_sync(counts, left_bits, right_bits, counts);
  store_matrix_sync(c[0][0], counts, 8, mem_row_major);

  fragment<matrix_a, 8, 8, 32, experimental::precision::s4, row_major> left;
  fragment<matrix_b, 8, 8, 32, experimental::precision::s4, col_major> right;
  fragment<accumulator, 8, 8, 32, int> sums;
  load_matrix_sync(left, a, 32), load_matrix_sync(right, b, 32), fill_fragment(sums, 0);
  mma_sync(sums, left, right, sums);
  store_matrix_sync(c[1][0], sums, 8, mem_row_major);
  __syncthreads();

  for (int at = threadIdx.x; at < 64; at += 32) {
    int count = 0, sum = 0;
    for (int k = 0; k < 32; ++k) {
      const int x = int(a[at / 8][k / 8] << k % 8 * 4) >> 28, y = int(b[at % 8][k / 8] << k % 8 * 4) >> 28;
      count += __popc((x ^ y) & 15), sum += x * y;
    }
    EXPECT(c[0][at / 8][at % 8] == count && c[1][at / 8][at % 8] == sum);
  }
}

int main() {
  void (*kernels[])() = {
      multiply<16, 16, 16, half, half, float, row_major, col_major>,
      multiply<32, 8, 16, half, half, half, col_major, row_major>,
      multiply<8, 32, 16, nv_bfloat16, nv_bfloat16, float, row_major, row_major>,
      multiply<8, 32, 16, signed char, signed char, int, col_major, col_major>,
      multiply<16, 16, 8, precision::tf32, float, float, row_major, col_major>,
      multiply<8, 8, 4, double, double, double, col_major, row_major>,
      multiply_packed,
  };
  for (auto kernel : kernels) {
    kernel<<<1, 32>>>();
    CHECK_KERNEL();
  }
}
