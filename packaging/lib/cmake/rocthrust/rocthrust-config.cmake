# find_package(rocthrust): the target roc::rocthrust. It is headers only.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(rocthrust roc::rocthrust)

# Projects read `thrust/version.h` from this folder.
find_path(ROSEHIP_THRUST_DIR thrust/version.h HINTS "${HIP_INCLUDE_DIR}/cccl")
set(rocthrust_INCLUDE_DIR "${ROSEHIP_THRUST_DIR}")
