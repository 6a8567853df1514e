/* hipSPARSE. The declarations are generated into hip/detail/sparse_api.h. Link with -lhipsparse. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_complex.h>
#include <hip/hip_runtime_api.h>

#define hipsparseVersionMajor 4
#define hipsparseVersionMinor 1
#define hipsparseVersionPatch 0

#define __ROSEHIP_SPARSE(name) hipsparse##name
#include <hip/detail/sparse_types.h>
#undef __ROSEHIP_SPARSE

#include <hip/detail/sparse_api.h>

#include <hip/detail/restore_macros.h>
