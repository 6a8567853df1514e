// A linked library's destructors run last of all, among those of the drivers.
#include "../work.h"

static int* device;

extern "C" void use_hip_in_library_destructor() { CHECK_HIP(hipMalloc(&device, kBlock * sizeof(int))); }

static struct Last {
  ~Last() {
    if (!device) return;
    copy_round_trip(device, 3);
    round_trip(4);
    CHECK_HIP(hipFree(device));
    puts("done");
  }
} last;
