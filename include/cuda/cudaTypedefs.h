/* The types of the pointers that cuGetProcAddress gives. */
#pragma once

#include "cuda.h"

#include "detail/driver_pointers.h"
