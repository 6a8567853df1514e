// The device presents the architecture of the code in the process, also of a library that is opened later.
// BUILD: hipcc -shared -fPIC -Wl,--gc-sections -s --offload-arch=gfx90a,gfx942 -DREPORT=wide -DASK=ask ${SRC}/parts/target.hip -o libwide.so
// FLAGS: --offload-arch=gfx90a --offload-arch=gfx1100 -DREPORT=narrow -DASK=ask_here
// DEVICES: once
#include "parts/target.hip"

#include "check.h"
#include <dlfcn.h>
#include <string>

void agrees(int (*ask)(int*), int number, int wave) {
  hipDeviceProp_t device;
  int *seen, wave_attribute;
  CHECK_HIP(hipGetDeviceProperties(&device, 0));
  CHECK_HIP(hipDeviceGetAttribute(&wave_attribute, hipDeviceAttributeWarpSize, 0));
  CHECK_HIP(hipHostMalloc(&seen, 2 * sizeof *seen));
  CHECK_EQ(ask(seen), wave);
  CHECK_EQ(seen[0], number);
  CHECK(seen[1] == wave && device.warpSize == wave && wave_attribute == wave);
  CHECK(device.gcnArchName == "gfx" + std::to_string(number));
  CHECK_EQ(device.major * 10 + device.minor, number / 10);
}

int main() {
  agrees(ask_here, 1030, 32);
  void* library = dlopen("./libwide.so", RTLD_NOW);
  CHECK(library);
  agrees(reinterpret_cast<int (*)(int*)>(dlsym(library, "ask")), 906, 64);
}
