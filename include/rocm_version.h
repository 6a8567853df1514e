/* Its place before ROCm 6. */
#pragma once

#include <rocm-core/rocm_version.h>
