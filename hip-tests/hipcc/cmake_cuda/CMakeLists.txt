# A CUDA project as it is written for NVIDIA's toolkit.
cmake_minimum_required(VERSION 3.21)
project(cuda_routes CXX CUDA)
find_package(CUDAToolkit 11 REQUIRED)
find_package(Thrust REQUIRED CONFIG)
thrust_create_target(Thrust)
set(CMAKE_CUDA_STANDARD 17)

add_library(separable STATIC kernel.cu twice.cu)
set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "75;90")

# The C++ compiler links this one, and nvcc the next.
add_executable(mixed main.cpp)
set_target_properties(mixed PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_include_directories(mixed PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(mixed separable)

add_library(kernels SHARED kernel.cu twice.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)

add_executable(host_only main.cpp)
target_link_libraries(host_only kernels CUDA::cudart Thrust)
# Libraries that we lack may be named, as long as nothing calls them.
target_link_libraries(host_only CUDA::nppc CUDA::nvjpeg)

# It names no library.
add_executable(plain main.cpp kernel.cu twice.cu)
set_target_properties(plain PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_include_directories(plain PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
