// cuRAND's generators in kernels. They need no library.
#pragma once

#include <hip/detail/hide_macros.h>

#define CURAND_KERNEL_H_

#include "curand.h"

#define __ROSEHIP_RAND(name) curand##name
#include <hip/detail/random_names.h>
#undef __ROSEHIP_RAND

#include <hip/detail/restore_macros.h>
