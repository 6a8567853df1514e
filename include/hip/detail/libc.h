// The C library's functions that kernels may call, other than maths and allocation.
#pragma once

#include <hip/detail/imports.h>

extern "C" {

__device__ int printf(const char* format, ...);

// What the C library's `assert` calls.
__ROSEHIP_D __attribute__((noreturn)) void __assert_fail(const char* expression, const char* file,
                                                         unsigned line, const char* function) {
  __rosehip_assert_fail(expression, file, line, function);
}

} // extern "C"

static __ROSEHIP_D __attribute__((noreturn)) void abort() { __rosehip_trap(); }

static __ROSEHIP_D void* memcpy(void* to, const void* from, __rosehip::usize size) {
  return __builtin_memcpy(to, from, size);
}

static __ROSEHIP_D void* memset(void* to, int byte, __rosehip::usize size) {
  return __builtin_memset(to, byte, size);
}

static __ROSEHIP_D long clock() { return static_cast<long>(__rosehip_clock()); }

#ifdef __ROSEHIP_RTC__
typedef long clock_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#if defined(NDEBUG) && !defined(assert)
#define assert(condition) ((void)0)
#elif !defined(assert)
#define assert(condition)                                                                                    \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#else
namespace std {
using ::abort;
using ::clock;
using ::memcpy;
using ::memset;
using ::printf;
} // namespace std
#endif
