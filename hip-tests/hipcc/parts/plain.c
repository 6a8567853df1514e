/* C, and not C++ or HIP. */
#include <hip/hip_runtime_api.h>

#ifdef __HIP__
#error a .c file is not HIP source
#endif

int count_devices(void) {
  int class = 0;
  return hipGetDeviceCount(&class) == hipSuccess ? class : -1;
}
