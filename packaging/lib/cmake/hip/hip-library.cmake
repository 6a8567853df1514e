# What the packages of the libraries share.
include("${CMAKE_CURRENT_LIST_DIR}/hip-config.cmake")

# Defines a package's variables and its target, which links the library of the package's name if there is one.
macro(_hip_library package target)
  set(${package}_INCLUDE_DIR "${HIP_INCLUDE_DIR}")
  set(${package}_INCLUDE_DIRS "${HIP_INCLUDE_DIR}")
  set(${package}_LIBRARIES ${target})
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED)
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES hip::host)
    if(EXISTS "${HIP_LIB_INSTALL_DIR}/lib${package}.so")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${HIP_LIB_INSTALL_DIR}/lib${package}.so")
    endif()
  endif()
endmacro()
