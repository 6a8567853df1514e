# find_package(hiprtc): the target hiprtc::hiprtc.
get_filename_component(_hiprtc_root "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(hiprtc_INCLUDE_DIR "${_hiprtc_root}/include")
set(hiprtc_INCLUDE_DIRS "${_hiprtc_root}/include")
set(hiprtc_LIBRARIES hiprtc::hiprtc)

if(NOT TARGET hiprtc::hiprtc)
  add_library(hiprtc::hiprtc SHARED IMPORTED)
  set_target_properties(hiprtc::hiprtc PROPERTIES
    IMPORTED_LOCATION "${_hiprtc_root}/lib/libhiprtc.so.@MAJOR@"
    IMPORTED_SONAME "libhiprtc.so.@MAJOR@"
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1
    INTERFACE_INCLUDE_DIRECTORIES "${hiprtc_INCLUDE_DIR}")
endif()
