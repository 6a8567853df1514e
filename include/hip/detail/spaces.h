// Which address space a pointer points into.
#pragma once

#include <hip/detail/base.h>

namespace __rosehip {

#define __ROSEHIP_DEFINE(name, space)                                                                        \
  __ROSEHIP_D bool is_##name(const void* pointer) {                                                          \
    u32 answer;                                                                                              \
    __asm__("{ .reg .pred p; isspacep." #space " p, %1; selp.u32 %0, 1, 0, p; }"                             \
            : "=r"(answer)                                                                                   \
            : "l"(pointer));                                                                                 \
    return answer;                                                                                           \
  }
__ROSEHIP_DEFINE(shared, shared)
__ROSEHIP_DEFINE(private, local)
#undef __ROSEHIP_DEFINE

} // namespace __rosehip
