# find_package(hipfft): the target hip::hipfft.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hipfft hip::hipfft)
