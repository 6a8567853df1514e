# find_package(hiprand): the target hip::hiprand.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hiprand hip::hiprand)
