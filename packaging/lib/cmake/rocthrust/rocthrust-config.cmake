# find_package(rocthrust): the target roc::rocthrust. It is headers only.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-library.cmake")
_hip_library(rocthrust roc::rocthrust)
