// hipBLAS from C, with its own numbers for enums and statuses. blas.cu tries the operations themselves.
// DEVICES: once
// NEEDS: libraries
// COMPILER: cc
// FLAGS: -lhipblas -lamdhip64
#include <hipblas/hipblas.h>

#include "check.h"

int main(void) {
  hipblasHandle_t handle;
  hipDoubleComplex* data;
  const hipDoubleComplex one = {1, 0}, zero = {0, 0};
  CHECK_HIP(hipblasCreate(&handle));
  CHECK_HIP(hipMallocManaged((void**)&data, 2 * sizeof *data, hipMemAttachGlobal));
  data[0] = make_hipDoubleComplex(3, 4);
  CHECK_HIP(
      hipblasZgemm(handle, HIPBLAS_OP_C, HIPBLAS_OP_N, 1, 1, 1, &one, data, 1, data, 1, &zero, data + 1, 1));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK(data[1].x == 25 && data[1].y == 0);

  CHECK(HIPBLAS_OP_N == 111 && HIPBLAS_STATUS_INVALID_VALUE == 3);
  CHECK_ERROR(hipblasZgemm(handle, 0, 0, 1, 1, 1, &one, data, 1, data, 1, &zero, data + 1, 1),
              HIPBLAS_STATUS_INVALID_ENUM);
  CHECK_ERROR(hipblasZaxpy(handle, 1, &one, NULL, 1, data, 1), HIPBLAS_STATUS_INVALID_VALUE);
  CHECK_ERROR(
      hipblasZtpsv(handle, HIPBLAS_FILL_MODE_LOWER, HIPBLAS_OP_N, HIPBLAS_DIAG_UNIT, 1, data, data, 1),
      HIPBLAS_STATUS_NOT_SUPPORTED);
  CHECK(!strcmp(hipblasStatusToString(HIPBLAS_STATUS_ALLOC_FAILED), "HIPBLAS_STATUS_ALLOC_FAILED"));
  CHECK_HIP(hipblasDestroy(handle));
  CHECK_ERROR(hipblasDestroy(handle), HIPBLAS_STATUS_NOT_INITIALIZED);
}
