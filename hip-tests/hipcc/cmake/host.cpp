// hip::host leaves a C++ file as C++.
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#if defined(__HIP__) || !defined(__HIP_PLATFORM_AMD__)
#error hip::host has the wrong flags
#endif

int hiprtc_major() {
  int major = 0, minor = 0;
  return hiprtcVersion(&major, &minor) == HIPRTC_SUCCESS ? major : -1;
}
