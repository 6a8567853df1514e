# find_package(hipblaslt): the target roc::hipblaslt.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hipblaslt roc::hipblaslt)
