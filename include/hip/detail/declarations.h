/* What the generated declarations of HIP's and CUDA's interfaces need. */
#pragma once

#ifdef __ROSEHIP_RTC__
typedef __SIZE_TYPE__ size_t;
#else
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
#define ROSEHIP_DEFAULT(value) = value
#else
#define ROSEHIP_DEFAULT(value)
#endif
