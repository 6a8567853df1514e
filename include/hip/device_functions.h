// An older name for part of hip_runtime.h.
#pragma once

#include <hip/hip_runtime.h>
