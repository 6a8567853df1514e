/* OpenGL's buffers and images in kernels. hip_runtime_api.h declares the calls. */
#pragma once

#include <hip/hip_runtime_api.h>

typedef unsigned int GLuint;
typedef unsigned int GLenum;
