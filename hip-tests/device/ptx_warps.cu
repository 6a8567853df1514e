// Inline PTX gives what it gives on a real GPU: shuffles, votes and matrices.
// DEVICES: cpu system
// RUN:
// RUN: [cpu] ROSEHIP_CPU=baseline
#define CASES "ptx_warp_cases.h"
#define LINES_IN_KERNEL 3
#include "parts/recorded.h"
