/* hipRAND's generators. The declarations are generated into hip/detail/rand_api.h. Link with -lhiprand. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_runtime.h>

#define HIPRAND_VERSION 300100

typedef struct hiprandGenerator_st* hiprandGenerator_t;
typedef struct hiprandDiscreteDistribution_st* hiprandDiscreteDistribution_t;
typedef unsigned hiprandDirectionVectors32_t[32];
typedef unsigned long long hiprandDirectionVectors64_t[64];

#include <hip/detail/rand_api.h>

#include <hip/detail/restore_macros.h>
