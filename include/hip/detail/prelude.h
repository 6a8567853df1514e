// What every HIP source sees before its first line: the qualifiers, and the parts of the C and C++
// libraries that work in kernels. hipcc includes it. It has to precede <complex> to open that to kernels.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_common.h>

#ifdef __ROSEHIP_KERNELS__

#ifndef __ROSEHIP_RTC__
// The library binds its calls as it is read, so these come first.
#include <hip/detail/std_failures.h>

#include <algorithm>
#include <cassert>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <limits>
#include <math.h>
#include <new>
#include <stdlib.h>
#include <string.h>
#endif

#include <hip/detail/architecture.h>
#include <hip/detail/heap.h>
#include <hip/detail/libc.h>
#include <hip/detail/math.h>
#include <hip/detail/math_overloads.h>
#include <hip/detail/math_special.h>
#include <hip/detail/std_complex.h>

#ifndef __ROSEHIP_DEVICE_PASS__
// hipcc puts the registration of the file's kernels in its place, so that static initialisers can launch
// them.
__attribute__((constructor(101))) static void __rosehip_first() __asm__("__rosehip_first_constructor");
__attribute__((used)) static void __rosehip_first() { __asm__ volatile(""); }
#endif

#endif

// A source for both dialects takes any of these as the sign to call HIP.
#ifdef __ROSEHIP_CUDA__
#undef __HIP__
#undef __HIPCC__
#undef __HIP_DEVICE_COMPILE__
#undef __HIP_PLATFORM_AMD__
#endif

#include <hip/detail/restore_macros.h>
