// rocThrust's name for Thrust's header.
#pragma once

#include <thrust/system/cuda/pointer.h>
