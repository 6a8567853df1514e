// What libstdc++ calls when one of its checks fails. In a kernel each reports a failed assertion.
#pragma once

#include <hip/detail/imports.h>

#define __ROSEHIP_FAILURE __device__ inline __attribute__((noreturn, always_inline))
#define __ROSEHIP_DEFINE(exception)                                                                          \
  template <class... Details> __ROSEHIP_FAILURE void __throw_##exception(Details...) {                       \
    __rosehip_assert_fail("no std::" #exception " is thrown", "<standard library>", 0, "a kernel");          \
  }

namespace std {

// Under `_GLIBCXX_ASSERTIONS`: since GCC 12, and before it.
#define __ROSEHIP_ASSERTION(name)                                                                            \
  __ROSEHIP_FAILURE void name(const char* file, int line, const char* function, const char* condition) {     \
    __rosehip_assert_fail(condition, file, static_cast<unsigned>(line), function);                           \
  }
__ROSEHIP_ASSERTION(__glibcxx_assert_fail)
__ROSEHIP_ASSERTION(__replacement_assert)
#undef __ROSEHIP_ASSERTION

__ROSEHIP_DEFINE(bad_optional_access)
__ROSEHIP_DEFINE(bad_variant_access)
__ROSEHIP_DEFINE(invalid_argument)
__ROSEHIP_DEFINE(length_error)
__ROSEHIP_DEFINE(logic_error)
__ROSEHIP_DEFINE(out_of_range)
__ROSEHIP_DEFINE(out_of_range_fmt)

} // namespace std

#undef __ROSEHIP_DEFINE
#undef __ROSEHIP_FAILURE
