// A plug-in with a kernel, which uses HIP in its constructor and its destructor too.
#include "../work.h"

static struct Buffer {
  int* device = nullptr;

  Buffer() {
    CHECK_HIP(hipMalloc(&device, kBlock * sizeof(int)));
    copy_round_trip(device, 1);
  }

  ~Buffer() {
    copy_round_trip(device, 2);
    CHECK_HIP(hipFree(device));
  }
} buffer;

extern "C" int plugin_run(int value) {
  round_trip(value);
  return value + 1;
}
