# find_package(hipcub): the target hip::hipcub. It is headers only.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(hipcub hip::hipcub)
