// The names that HIP 6's hiprtc gives every source, and HIP 7's does not.
#pragma once

typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

namespace std {
using ::int32_t;
using ::int64_t;
using ::uint32_t;
using ::uint64_t;
} // namespace std
