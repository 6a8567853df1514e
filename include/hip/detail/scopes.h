// Keeps the scope of clang's atomic built-ins, which its NVPTX target drops. The scope is each one's last
// argument. With a marker's call added, it stays in the code, where hipcc finds it.
#pragma once

#if defined(__ROSEHIP_DEVICE_PASS__) && defined(__ROSEHIP_ARCHITECTURE__)

extern "C" __host__ __device__ __attribute__((nothrow)) int __rosehip_hip_scope();
extern "C" __host__ __device__ __attribute__((nothrow)) int __rosehip_clang_scope();

// clang-format off
#define __hip_atomic_load(...) __hip_atomic_load(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_store(...) __hip_atomic_store(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_exchange(...) __hip_atomic_exchange(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_compare_exchange_strong(...) \
  __hip_atomic_compare_exchange_strong(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_compare_exchange_weak(...) \
  __hip_atomic_compare_exchange_weak(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_add(...) __hip_atomic_fetch_add(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_sub(...) __hip_atomic_fetch_sub(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_and(...) __hip_atomic_fetch_and(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_or(...) __hip_atomic_fetch_or(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_xor(...) __hip_atomic_fetch_xor(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_min(...) __hip_atomic_fetch_min(__VA_ARGS__ + __rosehip_hip_scope())
#define __hip_atomic_fetch_max(...) __hip_atomic_fetch_max(__VA_ARGS__ + __rosehip_hip_scope())
#define __scoped_atomic_thread_fence(...) __scoped_atomic_thread_fence(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_load_n(...) __scoped_atomic_load_n(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_store_n(...) __scoped_atomic_store_n(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_exchange_n(...) __scoped_atomic_exchange_n(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_compare_exchange_n(...) \
  __scoped_atomic_compare_exchange_n(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_add(...) __scoped_atomic_fetch_add(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_sub(...) __scoped_atomic_fetch_sub(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_and(...) __scoped_atomic_fetch_and(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_or(...) __scoped_atomic_fetch_or(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_xor(...) __scoped_atomic_fetch_xor(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_min(...) __scoped_atomic_fetch_min(__VA_ARGS__ + __rosehip_clang_scope())
#define __scoped_atomic_fetch_max(...) __scoped_atomic_fetch_max(__VA_ARGS__ + __rosehip_clang_scope())
// clang-format on

#endif
