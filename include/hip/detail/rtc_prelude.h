// What hiprtc sources see without including anything.
#pragma once

#include <hip/hip_runtime.h>
