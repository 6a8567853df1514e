// rocBLAS's names and statuses, and its product into a fourth matrix. blas.cu tries the operations
// themselves.
// DEVICES: once
// NEEDS: libraries
// FLAGS: -lrocblas
#include <rocblas/rocblas.h>

#include "check.h"

static void multiply() {
  const auto plain = rocblas_operation_none;
  const auto type = rocblas_datatype_f32_r;
  const float one = 1;
  rocblas_handle handle;
  float* x;
  CHECK_HIP(rocblas_create_handle(&handle));
  CHECK_HIP(hipMallocManaged(&x, 4 * sizeof *x));
  x[0] = 2, x[1] = 3, x[2] = 4, x[3] = 100;
  CHECK_HIP(rocblas_gemm_ex(handle, plain, plain, 1, 1, 1, &one, x, type, 1, x + 1, type, 1, &one, x + 2,
                            type, 1, x + 3, type, 1, type, rocblas_gemm_algo_standard, 0,
                            rocblas_gemm_flags_none));
  CHECK_HIP(rocblas_sgemm_strided_batched(handle, plain, plain, 1, 1, 1, &one, x + 2, 1, 1, x + 2, 1, 1, &one,
                                          x, 1, 1, 2));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK(x[0] == 18 && x[1] == 103 && x[2] == 4 && x[3] == 10);

  CHECK_ERROR(rocblas_sgemv(handle, plain, -1, 1, &one, x, 1, x, 1, &one, x, 1), rocblas_status_invalid_size);
  CHECK_ERROR(rocblas_sgemv(handle, plain, 1, 1, &one, nullptr, 1, x, 1, &one, x, 1),
              rocblas_status_invalid_pointer);
  CHECK_ERROR(rocblas_sgemv(handle, rocblas_operation(0), 1, 1, &one, x, 1, x, 1, &one, x, 1),
              rocblas_status_invalid_value);
  CHECK_HIP(rocblas_destroy_handle(handle));
  CHECK_ERROR(rocblas_destroy_handle(handle), rocblas_status_invalid_handle);
}

int main() {
  rocblas_initialize();
  multiply();
  // The library's kernels outlast a reset.
  CHECK_HIP(hipDeviceReset());
  multiply();
  CHECK(!strcmp(rocblas_status_to_string(rocblas_status_memory_error), "rocblas_status_memory_error"));
}
