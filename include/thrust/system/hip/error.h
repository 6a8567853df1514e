// rocThrust's name for Thrust's header.
#pragma once

#include <thrust/system/cuda/error.h>

THRUST_NAMESPACE_BEGIN
inline const error_category& hip_category() { return cuda_category(); }
THRUST_NAMESPACE_END
