// Questions about a pointer's address space, and conversions to and from the addresses that PTX uses in each.
#pragma once

#include <hip/detail/spaces.h>

__ROSEHIP_D unsigned __isGlobal(const void* pointer) {
  return !__rosehip::is_shared(pointer) && !__rosehip::is_private(pointer);
}
__ROSEHIP_D unsigned __isShared(const void* pointer) { return __rosehip::is_shared(pointer); }
__ROSEHIP_D unsigned __isLocal(const void* pointer) { return __rosehip::is_private(pointer); }
// Constants lie in global memory, and a kernel's parameters in private memory.
__ROSEHIP_D unsigned __isConstant(const void*) { return 0; }
__ROSEHIP_D unsigned __isGridConstant(const void*) { return 0; }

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
