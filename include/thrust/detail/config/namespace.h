// CuPy's complex numbers take Thrust's namespace from this header alone. Thrust's own needs the C++ library.
#pragma once

#if defined(__ROSEHIP_RTC__) && !defined(CCCL_VERSION)
#define THRUST_NAMESPACE_BEGIN namespace thrust {
#define THRUST_NAMESPACE_END }
#else
#include_next <thrust/detail/config/namespace.h>
#endif
