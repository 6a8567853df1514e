// CUDA's intrinsics give what they give on a real GPU.
// DEVICES: once
#define CASES "intrinsic_cases.h"
#define LINES_IN_KERNEL 64
#include "parts/recorded.h"
