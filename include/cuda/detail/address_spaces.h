// Questions about a pointer's address space, and conversions to and from the addresses that PTX uses in each.
#pragma once

#include <hip/detail/base.h>

#define __ROSEHIP_DEFINE(name, space)                                                                        \
  __ROSEHIP_D unsigned __is##name(const void* pointer) {                                                     \
    unsigned answer;                                                                                         \
    __asm__("{ .reg .pred p; isspacep." #space " p, %1; selp.u32 %0, 1, 0, p; }"                             \
            : "=r"(answer)                                                                                   \
            : "l"(pointer));                                                                                 \
    return answer;                                                                                           \
  }
__ROSEHIP_DEFINE(Global, global)
__ROSEHIP_DEFINE(Shared, shared)
__ROSEHIP_DEFINE(Local, local)
__ROSEHIP_DEFINE(Constant, const)
__ROSEHIP_DEFINE(GridConstant, param)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D size_t __cvta_generic_to_shared(const void* pointer) {
  size_t address;
  __asm__("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(pointer));
  return address;
}
__ROSEHIP_D void* __cvta_shared_to_generic(size_t address) {
  void* pointer;
  __asm__("cvta.shared.u64 %0, %1;" : "=l"(pointer) : "l"(address));
  return pointer;
}

// The addresses of every other space are generic ones.
#define __ROSEHIP_DEFINE(space)                                                                              \
  __ROSEHIP_D size_t __cvta_generic_to_##space(const void* pointer) {                                        \
    return reinterpret_cast<size_t>(pointer);                                                                \
  }                                                                                                          \
  __ROSEHIP_D void* __cvta_##space##_to_generic(size_t address) { return reinterpret_cast<void*>(address); }
__ROSEHIP_DEFINE(global)
__ROSEHIP_DEFINE(local)
__ROSEHIP_DEFINE(constant)
__ROSEHIP_DEFINE(grid_constant)
#undef __ROSEHIP_DEFINE

// A hint about NVIDIA's caches.
__ROSEHIP_D void* __nv_associate_access_property(const void* pointer, unsigned long long) {
  return const_cast<void*>(pointer);
}
