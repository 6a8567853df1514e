// With per-thread default streams, only a call that names the null stream uses it.
// FLAGS: -fgpu-default-stream=per-thread
#include "support.h"

__device__ int variable;

int main() {
  int *theirs = new_zeroed<int>(), *mine = new_zeroed<int>(), value = 1;
  hipStream_t held = new_stream();
  hipEvent_t event = new_event();
  // The null stream would wait for this gate.
  Gate gate(held);
  append_digit<<<1, 1, 0, held>>>(theirs, 1);

  CHECK_HIP(hipMemcpy(mine, &value, 4, hipMemcpyHostToDevice));
  append_digit<<<1, 1>>>(mine, 2);
  CHECK_HIP(hipMemcpyToSymbol(variable, mine, 4, 0, hipMemcpyDeviceToDevice));
  CHECK_HIP(hipMemsetAsync(mine, 0, 4));
  CHECK_HIP(hipEventRecord(event));
  CHECK_HIP(hipEventSynchronize(event));
  CHECK_HIP(hipMemcpyFromSymbol(&value, variable, 4));
  CHECK_EQ(value, 12);

  hipGraph_t graph;
  hipGraphExec_t exec;
  CHECK_HIP(hipStreamBeginCapture(0, hipStreamCaptureModeGlobal));
  append_digit<<<1, 1>>>(mine, 3);
  CHECK_HIP(hipStreamEndCapture(0, &graph));
  CHECK_HIP(hipGraphInstantiate(&exec, graph));
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_HIP(hipStreamSynchronize(0));
  CHECK_HIP(hipStreamQuery(hipStreamPerThread));
  CHECK_EQ(fetch(mine), 3);
  CHECK_ERROR(hipStreamQuery(held), hipErrorNotReady);

  append_digit<<<1, 1, 0, hipStreamLegacy>>>(theirs, 2);
  CHECK_ERROR(hipStreamQuery(hipStreamLegacy), hipErrorNotReady);
  gate.open();
  CHECK_EQ(fetch(theirs), 12);
}
