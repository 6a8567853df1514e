/* cuRAND's generators. The declarations are generated into detail/rand_api.h. Link with -lcurand. */
#pragma once

#include <hip/detail/hide_macros.h>

/* Programs test for NVIDIA's include guard. */
#define CURAND_H_

#include "cuda_runtime.h"

#define CURAND_VER_MAJOR 10
#define CURAND_VER_MINOR 3
#define CURAND_VER_PATCH 0
#define CURAND_VERSION 10300
#define CURANDAPI

typedef struct curandGenerator_st* curandGenerator_t;
typedef struct curandDiscreteDistribution_st* curandDiscreteDistribution_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

#include "detail/rand_api.h"

#include <hip/detail/restore_macros.h>
