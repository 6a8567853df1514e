// A code object's kernel.
#include <hip/hip_runtime.h>

#ifdef __HIP_DEVICE_COMPILE__
#include "device_only.h"
#else
#define ANSWER 0
#endif

static __constant__ int more[2];

extern "C" __global__ void answer(int* out) { *out = ANSWER + more[1]; }
