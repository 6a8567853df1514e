// In HIP source CUB goes inside `hipcub`, since programs take the name `cub` for an alias of that.
#pragma once

#if !defined(__ROSEHIP_CUDA__) && !defined(CUB_NS_QUALIFIER) && !defined(CUB_WRAPPED_NAMESPACE) &&           \
    !defined(THRUST_CUB_WRAPPED_NAMESPACE)
#define __ROSEHIP_CUB_IN_HIPCUB
#define CUB_NS_PREFIX namespace hipcub {
#define CUB_NS_POSTFIX }
#define CUB_NS_QUALIFIER ::hipcub::cub

namespace hipcub {
inline namespace cub {}
} // namespace hipcub
#endif
