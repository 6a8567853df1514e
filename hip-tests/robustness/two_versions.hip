// Two versions of one driver, whose libraries have the same names, each use their own plug-ins.
// DEVICES: pocl-debian
// ENV: OCL_ICD_VENDORS=${TEST_ALL_VENDORS} ROSEHIP_DEVICES=all
// RUN:
// RUN: OCL_ICD_FILENAMES=${TEST_DRIVER}

#include "work.h"
#include <set>
#include <string>

int main() {
  int count = 0;
  CHECK_HIP(hipGetDeviceCount(&count));
  // Each version of PoCL names the processor in its own way.
  std::set<std::string> names;
  for (int device = 0; device < count; device++) {
    hipDeviceProp_t properties;
    CHECK_HIP(hipGetDeviceProperties(&properties, device));
    CHECK(names.insert(properties.name).second);
    CHECK_HIP(hipSetDevice(device));
    round_trip(device);
  }
  CHECK(count >= 2);
}
