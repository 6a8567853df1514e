# The older find_package(HIP MODULE), on top of CMake's own HIP language.
include("${CMAKE_CURRENT_LIST_DIR}/hip-config.cmake")
set(HIP_FOUND TRUE)
set(HIP_ROOT_DIR "${HIP_PACKAGE_PREFIX_DIR}")
set(HIP_VERSION "@MAJOR@.@MINOR@.@PATCH@")
set(HIP_VERSION_MAJOR @MAJOR@)
set(HIP_VERSION_MINOR @MINOR@)
set(HIP_VERSION_PATCH @PATCH@)

# CMake asks `hipconfig` for the compiler. It would refuse one that we named, if its path had "hipcc" in it.
set(ENV{PATH} "${HIP_ROOT_DIR}/bin:$ENV{PATH}")
enable_language(HIP)

function(_hip_add_target kind name)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "HIPCC_OPTIONS;CLANG_OPTIONS;NVCC_OPTIONS")
  cmake_language(CALL add_${kind} ${name} ${given_UNPARSED_ARGUMENTS})
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(is_hip "${source}" HIP_SOURCE_PROPERTY_FORMAT)
    if(is_hip OR source MATCHES "\\.(cu|hip)$")
      set_source_files_properties("${source}" PROPERTIES LANGUAGE HIP)
    endif()
  endforeach()
  string(REPLACE ";" " " flags "${HIP_HIPCC_FLAGS};${HIP_CLANG_FLAGS};${given_HIPCC_OPTIONS};${given_CLANG_OPTIONS}")
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:SHELL:${flags}>")
  # Through the properties, so that the caller may use either form of target_link_libraries.
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES hip::host)
  set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES hip::host)
endfunction()

function(hip_add_executable name)
  _hip_add_target(executable ${name} ${ARGN})
endfunction()

function(hip_add_library name)
  _hip_add_target(library ${name} ${ARGN})
endfunction()

function(hip_include_directories)
  include_directories(${ARGN})
endfunction()
