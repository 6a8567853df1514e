# find_package(hip): hip::host for code that only calls the API, hip::device for C++ files with kernels.
get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

set(HIP_PLATFORM amd)
set(HIP_COMPILER clang)
set(HIP_RUNTIME rocclr)
foreach(prefix hip HIP)
  set(${prefix}_INCLUDE_DIR "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${prefix}_INCLUDE_DIRS "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${prefix}_LIB_INSTALL_DIR "${HIP_PACKAGE_PREFIX_DIR}/lib")
  set(${prefix}_BIN_INSTALL_DIR "${HIP_PACKAGE_PREFIX_DIR}/bin")
  set(${prefix}_HIPCC_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipcc")
  set(${prefix}_HIPCONFIG_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipconfig")
  set(${prefix}_LIBRARIES hip::host hip::device)
  set(${prefix}_LIBRARY hip::host hip::device)
endforeach()

if(NOT TARGET hip::amdhip64)
  add_library(hip::amdhip64 SHARED IMPORTED)
  set_target_properties(hip::amdhip64 PROPERTIES
    IMPORTED_LOCATION "${HIP_LIB_INSTALL_DIR}/libamdhip64.so.@MAJOR@"
    IMPORTED_SONAME "libamdhip64.so.@MAJOR@"
    INTERFACE_INCLUDE_DIRECTORIES "${HIP_INCLUDE_DIR}")

  add_library(hip::host INTERFACE IMPORTED)
  set_target_properties(hip::host PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1
    INTERFACE_LINK_LIBRARIES hip::amdhip64)

  add_library(hip::device INTERFACE IMPORTED)
  set_target_properties(hip::device PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x hip>"
    INTERFACE_LINK_LIBRARIES hip::host)
endif()
