/* The everyday queries of NVIDIA's management library, about rosehip's devices. Link with -lnvidia-ml. */
#pragma once

#include "detail/linkage.h"

#include "detail/nvml_api.h"
