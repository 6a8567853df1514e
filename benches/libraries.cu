// Products and transforms through CUDA's libraries, in microseconds for each call of a queue of them.
#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse.h>

#include "measure.h"

constexpr size_t ROOM = size_t(128) << 20;
static char *a, *b, *c;

static void require(int status, const std::string& what) {
  if (status == 0) return;
  std::fprintf(stderr, "%s: status %d\n", what.c_str(), status);
  std::exit(1);
}
#define CALL(name, ...) require(cuda##name(__VA_ARGS__), #name)

// A batch lasts about 20 ms.
template <class Call> static void time(const std::string& name, Call call) {
  const auto checked = [&] { require(call(), name); };
  const auto finish = [] { CALL(DeviceSynchronize); };
  const double once = each(1, checked, finish, 1);
  row(name, each(std::clamp(int(20e3 / once), 1, 2000), checked, finish, 5));
}

static void products(int largest) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  const auto N = CUBLAS_OP_N;
  const auto product = [&](const char* name, int n, int batches, cudaDataType type, auto one) {
    const decltype(one) zero = 0;
    const auto compute = type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    time(std::string(name) + " " + std::to_string(n), [&] {
      return cublasGemmStridedBatchedEx(handle, N, N, n, n, n, &one, a, type, n, n * n, b, type, n, n * n,
                                        &zero, c, type, n, n * n, batches, compute, CUBLAS_GEMM_DEFAULT);
    });
  };
  for (int n : {32, 256, largest}) product("float product", n, 1, CUDA_R_32F, 1.f);
  product("double product", largest, 1, CUDA_R_64F, 1.);
  product("half product", largest, 1, CUDA_R_16F, 1.f);
  product("1000 float products", 32, 1000, CUDA_R_32F, 1.f);
  const float one = 1, zero = 0;
  time("matrix times vector 4096", [&] {
    return cublasSgemv(handle, N, 4096, 4096, &one, (float*)a, 4096, (float*)b, 1, &zero, (float*)c, 1);
  });
}

static void transform(const char* name, cufftType type, std::vector<int> sizes, int batches) {
  cufftHandle plan;
  cufftPlanMany(&plan, int(sizes.size()), sizes.data(), nullptr, 1, 0, nullptr, 1, 0, type, batches);
  time(name, [&] {
    return type == CUFFT_R2C   ? cufftExecR2C(plan, (float*)a, (cuComplex*)c)
           : type == CUFFT_C2C ? cufftExecC2C(plan, (cuComplex*)a, (cuComplex*)c, CUFFT_FORWARD)
                               : cufftExecZ2Z(plan, (cuDoubleComplex*)a, (cuDoubleComplex*)c, CUFFT_FORWARD);
  });
  cufftDestroy(plan);
}

// Of a band of 16 diagonals.
static void sparse_product(int rows) {
  std::vector<int> indices;
  for (int i = 0; i <= rows; i++) indices.push_back(16 * i);
  for (int i = 0; i < 16 * rows; i++) indices.push_back(std::min(i / 16, rows - 16) + i % 16);
  CALL(Memcpy, b, indices.data(), indices.size() * sizeof(int), cudaMemcpyDefault);
  cusparseHandle_t handle;
  cusparseSpMatDescr_t matrix;
  cusparseDnVecDescr_t x, y;
  const float one = 1, zero = 0;
  cusparseCreate(&handle);
  cusparseCreateCsr(&matrix, rows, rows, 16 * rows, b, (int*)b + rows + 1, a, CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseCreateDnVec(&x, rows, a, CUDA_R_32F);
  cusparseCreateDnVec(&y, rows, c, CUDA_R_32F);
  time("sparse matrix times vector", [&] {
    return cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
                        CUSPARSE_SPMV_ALG_DEFAULT, c + ROOM / 2);
  });
}

int main() {
  for (char** array : {&a, &b, &c}) {
    CALL(Malloc, array, ROOM);
    CALL(Memset, *array, 0x3c, ROOM);
  }
  cudaDeviceProp device;
  CALL(GetDeviceProperties, &device, 0);
  products(device.integrated ? 1024 : 4096);
  transform("FFT 1024", CUFFT_C2C, {1024}, 1);
  transform("1000 FFTs 1024", CUFFT_C2C, {1024}, 1000);
  transform("1000 FFTs 1009", CUFFT_C2C, {1009}, 1000);
  transform("FFT 2^20", CUFFT_C2C, {1 << 20}, 1);
  transform("FFT 1024 x 1024", CUFFT_C2C, {1024, 1024}, 1);
  transform("real FFT 1024 x 1024", CUFFT_R2C, {1024, 1024}, 1);
  transform("double FFT 128 x 128 x 128", CUFFT_Z2Z, {128, 128, 128}, 1);
  sparse_product(1 << 20);
}
