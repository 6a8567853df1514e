// Our nvcc defines `__NVCC__`, by which programs know a CUDA compiler. Thrust, CUB and libcu++ are to see
// clang.
#pragma once
#pragma GCC system_header

#pragma push_macro("__NVCC__")
#undef __NVCC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")
