# find_package(rocblas): the target roc::rocblas.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(rocblas roc::rocblas)
