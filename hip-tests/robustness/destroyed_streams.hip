// Destroying a busy stream asks the driver about only a few others, and all are released once their work is
// done.
// DEVICES: intel
// ENV: OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so

#include "../runtime/support.h"
#include "test_driver.h"

int main() {
  const int count = 400;
  int* number = new_zeroed<int>();
  hipStream_t leader = new_stream(hipStreamNonBlocking);
  hipEvent_t event = new_event(hipEventDisableTiming);
  Gate gate(leader);
  append_digit<<<1, 1, 0, leader>>>(number, 1);
  CHECK_HIP(hipEventRecord(event, leader));
  const uint64_t objects = test_driver::live_objects(false);
  uint64_t calls = 0;
  for (int i = 0; i < count; i++) {
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    CHECK_HIP(hipStreamWaitEvent(stream, event));
    calls -= test_driver::calls();
    CHECK_HIP(hipStreamDestroy(stream));
    calls += test_driver::calls();
  }
  CHECK(calls < 20 * count);
  gate.open();
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(fetch(number), 1);
  CHECK(test_driver::live_objects(false) < objects + count / 10);
}
