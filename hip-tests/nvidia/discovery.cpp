// NVIDIA's own driver takes the place of its OpenCL, which is loaded only where it cannot serve.
// COMPILER: c++
// FLAGS: -lamdhip64
// BUILD: ln -sf ${TEST_FIXTURES}/librosehip_test_driver.so libnvidia-opencl.so.1
// DEVICES: nvidia
// ENV: XDG_CACHE_HOME=${TMPDIR} ROSEHIP_BACKEND= OCL_ICD_VENDORS=./libnvidia-opencl.so.1
// ENV: TEST_DRIVER=libpocl.so.2
// RUN: TEST_DRIVER_GPU=1 nvidia
// RUN: TEST_DRIVER_GPU=1 TEST_NVIDIA_DEVICES=2 nvidia nvidia
// RUN: ROSEHIP_BACKEND=opencl other
// RUN: TEST_DRIVER_GPU=1 OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so other
// RUN: TEST_DRIVER_GPU=1 TEST_NVIDIA_VERSION=12000 other
// RUN: TEST_DRIVER_GPU=1 TEST_NVIDIA_VERSION=crash other
// RUN: TEST_DRIVER_GPU=1 ROSEHIP_NVIDIA_DRIVER=/missing/libcuda.so.1 other
// RUN: ROSEHIP_BACKEND=nvidia TEST_NVIDIA_DEVICES=0

#include "check.h"
#include <cstring>
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

// The arguments say whose each device is.
int main(int count, char** arguments) {
  int devices = -1;
  bool needs_opencl = false;
  CHECK_ERROR(hipGetDeviceCount(&devices), count > 1 ? hipSuccess : hipErrorNoDevice);
  CHECK_EQ(devices, count - 1);
  for (int device = 0; device < devices; device++) {
    hipDeviceProp_t properties;
    CHECK_HIP(hipGetDeviceProperties(&properties, device));
    const bool is_other = strcmp(properties.name, "Stand-in");
    CHECK_EQ(is_other, !strcmp(arguments[device + 1], "other"));
    needs_opencl |= is_other;
  }
  CHECK_EQ(dlopen("libpocl.so.2", RTLD_LAZY | RTLD_NOLOAD) != nullptr, needs_opencl);
}
