// The built-in variables, barriers, fences and clocks.
#pragma once

#include <hip/detail/imports.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>

#define __ROSEHIP_AXIS(import, axis)                                                                         \
  __declspec(property(get = __get_##axis)) unsigned axis;                                                    \
  static __ROSEHIP_D unsigned __get_##axis() { return __rosehip_##import##_##axis(); }
#define __ROSEHIP_DEFINE(variable, import)                                                                   \
  struct __hip_builtin_##variable##_t {                                                                      \
    __ROSEHIP_AXIS(import, x)                                                                                \
    __ROSEHIP_AXIS(import, y)                                                                                \
    __ROSEHIP_AXIS(import, z)                                                                                \
    __ROSEHIP_D operator dim3() const { return dim3(x, y, z); }                                              \
    __ROSEHIP_D operator uint3() const { return make_uint3(x, y, z); }                                       \
  };                                                                                                         \
  static constexpr __hip_builtin_##variable##_t variable{};
__ROSEHIP_DEFINE(threadIdx, thread_idx)
__ROSEHIP_DEFINE(blockIdx, block_idx)
__ROSEHIP_DEFINE(blockDim, block_dim)
__ROSEHIP_DEFINE(gridDim, grid_dim)
#undef __ROSEHIP_DEFINE

#ifdef __AMDGCN_WAVEFRONT_SIZE__
static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE__;
#else
static constexpr int warpSize = 32;
#endif

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#if !__has_builtin(__syncthreads)
__ROSEHIP_D void __syncthreads() { __rosehip_barrier(); }
#endif
__ROSEHIP_D int __syncthreads_count(int predicate) { return int(__rosehip_barrier_count(predicate != 0)); }
__ROSEHIP_D int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
__ROSEHIP_D int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }

__ROSEHIP_D void __threadfence_block() {
  __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP);
}
__ROSEHIP_D void __threadfence() { __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE); }
__ROSEHIP_D void __threadfence_system() {
  __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_SYSTEM);
}

__ROSEHIP_D long long clock64() { return static_cast<long long>(__rosehip_clock()); }
__ROSEHIP_YIELDING __ROSEHIP_D long long __clock64() { return clock64(); }
__ROSEHIP_YIELDING __ROSEHIP_D long long __clock() { return clock64(); }
__ROSEHIP_YIELDING __ROSEHIP_D long long wall_clock64() {
  return static_cast<long long>(__rosehip_wall_clock());
}

#if !__has_builtin(__builtin_amdgcn_s_sleep)
// A hint with which polling loops written for AMD's GPUs pause. It promises no length of time.
__ROSEHIP_D void __builtin_amdgcn_s_sleep(int) {}
#endif

__ROSEHIP_D __attribute__((noreturn)) void __trap() { __rosehip_trap(); }
