/* OpenGL's buffers and images in CUDA's driver API, which declares the calls. */
#pragma once

#include "cuda.h"

#include <GL/gl.h>
