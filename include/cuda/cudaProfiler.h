/* Part of cuda.h. */
#pragma once

#include "cuda.h"
