// With per-thread default streams, only a call that names the null stream uses it.
// FLAGS: -fgpu-default-stream=per-thread
#include "support.h"

__device__ int variable;

const auto any = hipMemcpyDefault;

// A number passes through each kind of copy and fill, and gains a digit between them.
static void copies_and_fills(int* a, int* b, hipArray_t array) {
  const hipPitchedPtr box_a = {a, 4, 4, 1}, box_b = {b, 4, 4, 1};
  const hipExtent word = {4, 1, 1};
  const hipMemcpy3DParms there = {0, {}, box_a, 0, {}, box_b, word, any},
                         back = {0, {}, box_b, 0, {}, box_a, word, any};
  CHECK_HIP(hipMemset2D(a, 4, 0, 4, 1));
  CHECK_HIP(hipMemset2DAsync(a, 4, 1, 1, 1));
  CHECK_HIP(hipMemcpy2D(b, 4, a, 4, 4, 1, any));
  append_digit<<<1, 1>>>(b, 2);
  CHECK_HIP(hipMemcpy2DAsync(a, 4, b, 4, 4, 1, any));
  append_digit<<<1, 1>>>(a, 3);
  CHECK_HIP(hipMemcpy3D(&there));
  append_digit<<<1, 1>>>(b, 4);
  CHECK_HIP(hipMemcpy3DAsync(&back));
  CHECK_HIP(hipMemcpyToSymbolAsync(variable, a, 4, 0, any));
  CHECK_HIP(hipMemset3D(box_b, 0, word));
  CHECK_EQ(fetch(b), 0);
  CHECK_HIP(hipMemcpyFromSymbolAsync(b, variable, 4, 0, any));
  append_digit<<<1, 1>>>(b, 5);
  CHECK_HIP(hipMemcpy2DToArray(array, 0, 0, b, 4, 4, 1, any));
  CHECK_HIP(hipMemcpy2DFromArrayAsync(a, 4, array, 0, 0, 4, 1, any));
  append_digit<<<1, 1>>>(a, 6);
  CHECK_HIP(hipMemcpy2DToArrayAsync(array, 0, 0, a, 4, 4, 1, any));
  CHECK_HIP(hipMemcpy2DFromArray(b, 4, array, 0, 0, 4, 1, any));
  CHECK_HIP(hipMemset3DAsync(box_a, 0, word));
  CHECK(fetch(a) == 0 && fetch(b) == 123456);
  CHECK_HIP(hipMemcpyFromArray(a, array, 0, 0, 4, any));
  int digit = 7;
  void* arguments[] = {&a, &digit};
  CHECK_HIP(hipLaunchCooperativeKernel((const void*)append_digit<int>, 1, 1, arguments, 0, 0));
  CHECK_HIP(hipMemcpyAsync(b, a, 4, any));
  CHECK_EQ(fetch(b), 1234567);
}

static void order_and_queries(int* number) {
  hipStream_t other = new_stream(hipStreamNonBlocking);
  hipEvent_t event = new_event();
  bool called = false;
  CHECK_HIP(hipMemset(number, 0, 4));
  CHECK_HIP(hipStreamSynchronize(0));
  Gate gate(other);
  append_digit<<<1, 1, 0, other>>>(number, 1);
  CHECK_HIP(hipEventRecord(event, other));
  CHECK_HIP(hipStreamWaitEvent(0, event));
  append_digit<<<1, 1>>>(number, 2);
  CHECK_HIP(
      hipStreamAddCallback(0, [](hipStream_t, hipError_t, void* flag) { *(bool*)flag = true; }, &called, 0));
  gate.open();
  CHECK(fetch(number) == 12 && called);
  unsigned flags = 9;
  int priority = 9;
  CHECK_HIP(hipStreamGetFlags(0, &flags));
  CHECK_HIP(hipStreamGetPriority(0, &priority));
  CHECK(flags == hipStreamDefault && priority == 0);
}

static void expect_capturing() {
  hipStreamCaptureStatus status[3] = {};
  CHECK_HIP(hipStreamIsCapturing(0, &status[0]));
  CHECK_HIP(hipStreamGetCaptureInfo(0, &status[1], nullptr));
  CHECK_HIP(hipStreamGetCaptureInfo_v2(0, &status[2], nullptr, nullptr, nullptr, nullptr));
  for (auto each : status) CHECK_EQ(each, hipStreamCaptureStatusActive);
}

int main() {
  int *theirs = new_zeroed<int>(), *mine = new_zeroed<int>(), value = 1;
  hipStream_t held = new_stream();
  hipEvent_t event = new_event();
  int* spare = new_zeroed<int>();
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  CHECK_HIP(hipMallocArray(&array, &format, 1, 1));
  // The null stream would wait for this gate.
  Gate gate(held);
  append_digit<<<1, 1, 0, held>>>(theirs, 1);
  copies_and_fills(mine, spare, array);
  order_and_queries(mine);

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
  expect_capturing();
  CHECK_HIP(hipStreamEndCapture(0, &graph));
  CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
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
