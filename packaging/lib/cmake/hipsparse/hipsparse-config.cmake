# find_package(hipsparse): the target roc::hipsparse.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hipsparse roc::hipsparse)
