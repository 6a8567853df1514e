# find_package(hipblas): the target roc::hipblas.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hipblas roc::hipblas)
