// rocThrust's name for Thrust's header.
#pragma once

#include <thrust/system/cuda/execution_policy.h>
