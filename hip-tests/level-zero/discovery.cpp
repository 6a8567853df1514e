// A GPU that both interfaces offer appears once, and a broken Level Zero driver leaves it to OpenCL.
// COMPILER: c++
// FLAGS: -lamdhip64
// DEVICES: level-zero level-zero-old
// ENV: XDG_CACHE_HOME=${TMPDIR} ROSEHIP_BACKEND= TEST_DRIVER_GPU=1
// ENV: OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so
// RUN: level-zero
// RUN: ROSEHIP_BACKEND=level-zero ROSEHIP_DEVICES=all level-zero
// RUN: ROSEHIP_BACKEND=opencl opencl
// RUN: ROSEHIP_DEVICES=all ROSEHIP_LLVM=${TMPDIR} level-zero opencl
// RUN: TEST_LEVEL_ZERO_START=crash opencl
// RUN: TEST_LEVEL_ZERO_START=hang ROSEHIP_PROBE_TIMEOUT=4 opencl
// RUN: TEST_LEVEL_ZERO_START=crash ROSEHIP_BACKEND=level-zero
// RUN: ZE_ENABLE_ALT_DRIVERS=libmissing.so opencl
// RUN: [level-zero-old] ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 ZE_AFFINITY_MASK=99 opencl
// RUN: ROSEHIP_BACKEND=cuda
// STDERR-HAS: `cuda` is none of `cpu`, `opencl`, `level-zero` and `nvidia`

#include "check.h"
#include <cstring>
#include <hip/hip_runtime_api.h>

// The arguments name the interface of each device.
int main(int count, char** arguments) {
  int devices = -1;
  CHECK_ERROR(hipGetDeviceCount(&devices), count > 1 ? hipSuccess : hipErrorNoDevice);
  CHECK_EQ(devices, count - 1);
  for (int device = 0; device < devices; device++) {
    hipDeviceProp_t properties;
    void* memory = nullptr;
    CHECK_HIP(hipGetDeviceProperties(&properties, device));
    CHECK_EQ(!strcmp(properties.name, "rosehip's test GPU"), !strcmp(arguments[device + 1], "level-zero"));
    CHECK_HIP(hipSetDevice(device));
    CHECK_HIP(hipMalloc(&memory, 16));
  }
}
