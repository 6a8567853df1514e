/* NVTX: a program's own marks and ranges, which go to the timeline of ROSEHIP_TRACE. */
#pragma once

#include "../detail/linkage.h"

#include "../detail/nvtx_api.h"

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
#define NVTX_RESOURCE_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxResourceAttributes_t))
#define NVTX_RESOURCE_MAKE_TYPE(class_id, index) ((uint32_t)(class_id) << 16 | (uint32_t)(index))
