// hipRAND's generators in kernels. They need no library.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hiprand/hiprand.h>

#define __ROSEHIP_RAND(name) hiprand##name
#include <hip/detail/random_names.h>
#undef __ROSEHIP_RAND

#include <hip/detail/restore_macros.h>
