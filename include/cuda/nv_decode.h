/* CUDA's demangler, which is the C++ library's here. A C program links that with `-lstdc++`. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C"
#endif
    char* __cu_demangle(const char* symbol, char* buffer, size_t* length,
                        int* status) __asm__("__cxa_demangle");
