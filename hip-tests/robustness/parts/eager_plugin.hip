// A plug-in whose static initialisers launch kernels, of this file and of one that is linked after it.
#include "check.h"
#include <hip/hip_runtime.h>

void launch_from_later_file(int* number);

__device__ int addend = 4;

__global__ void add(int* number) { *number += addend; }

static int launch(bool in_later_file) {
  int *number = nullptr, result = 0;
  CHECK_HIP(hipMalloc(&number, sizeof(int)));
  CHECK_HIP(hipMemcpyFromSymbol(number, addend, sizeof(int), 0, hipMemcpyDeviceToDevice));
  if (in_later_file)
    launch_from_later_file(number);
  else
    add<<<1, 1>>>(number);
  CHECK_HIP(hipGetLastError());
  CHECK_HIP(hipMemcpy(&result, number, sizeof(int), hipMemcpyDeviceToHost));
  CHECK_HIP(hipFree(number));
  return result;
}

template <int> struct Instance {
  static inline const int value = launch(false);
};

static const int here = launch(false), later = launch(true);

static struct Last {
  ~Last() {
    int* number = nullptr;
    CHECK_HIP(hipMalloc(&number, sizeof(int)));
    add<<<1, 2>>>(number);
    CHECK_HIP(hipDeviceSynchronize());
  }
} last;

extern "C" int plugin_run(int value) { return value + (here == 8 && later == 12 && Instance<0>::value == 8); }
