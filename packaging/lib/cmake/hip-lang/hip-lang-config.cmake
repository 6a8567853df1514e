# CMake reads this for enable_language(HIP).
get_filename_component(_hip_lang_root "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

if(NOT TARGET hip-lang::device)
  add_library(hip-lang::device SHARED IMPORTED)
  set_target_properties(hip-lang::device PROPERTIES
    IMPORTED_LOCATION "${_hip_lang_root}/lib/libamdhip64.so.@MAJOR@"
    IMPORTED_SONAME "libamdhip64.so.@MAJOR@"
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1
    INTERFACE_INCLUDE_DIRECTORIES "${_hip_lang_root}/include")
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
