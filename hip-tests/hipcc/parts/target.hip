// Says which AMD architecture its kernel was built for.
#include <hip/hip_runtime.h>

__global__ void REPORT(int* out) {
#if defined(__gfx906__) && defined(__GFX9__)
  *out = 906;
#elif defined(__gfx1030__) && defined(__GFX10__)
  *out = 1030;
#endif
  out[1] = __AMDGCN_WAVEFRONT_SIZE;
}

extern "C" int ASK(int* out) {
  REPORT<<<1, 1>>>(out);
  return hipDeviceSynchronize() == hipSuccess ? __AMDGCN_WAVEFRONT_SIZE__ : 0;
}
