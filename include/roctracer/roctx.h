/* ROCTX: a program's own marks and ranges. As NVTX's, they go to the timeline of ROSEHIP_TRACE. */
#pragma once

#include <stdint.h>

#define ROCTX_VERSION_MAJOR 4
#define ROCTX_VERSION_MINOR 1

typedef uint64_t roctx_range_id_t;

#ifdef __cplusplus
extern "C" {
#endif

void roctxMarkA(const char* message) __asm__("rosehip_nvtxMarkA");
int roctxRangePushA(const char* message) __asm__("rosehip_nvtxRangePushA");
int roctxRangePop(void) __asm__("rosehip_nvtxRangePop");
roctx_range_id_t roctxRangeStartA(const char* message) __asm__("rosehip_nvtxRangeStartA");
void roctxRangeStop(roctx_range_id_t id) __asm__("rosehip_nvtxRangeEnd");

#ifdef __cplusplus
}
#endif

#define roctxMark roctxMarkA
#define roctxRangePush roctxRangePushA
#define roctxRangeStart roctxRangeStartA
