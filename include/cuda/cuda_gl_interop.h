/* OpenGL's buffers and images in CUDA's runtime API, which declares the calls. */
#pragma once
#define __CUDA_GL_INTEROP_H__

#include "cuda_runtime_api.h"

#include <GL/gl.h>
