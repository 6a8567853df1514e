// The order among streams, events, host functions and waits on values.
// RUN:
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "support.h"

static int* number;

static void append(hipStream_t stream, int digit) { append_digit<<<1, 1, 0, stream>>>(number, digit); }

static void expect(int value) {
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(fetch(number), value);
  CHECK_HIP(hipMemset(number, 0, 4));
  CHECK_HIP(hipDeviceSynchronize());
}

static void null_stream_rules() {
  hipStream_t first = new_stream(), second = new_stream(), apart = new_stream(hipStreamNonBlocking);
  Gate gate(first);
  append(first, 2);
  CHECK_ERROR(hipStreamQuery(0), hipErrorNotReady);
  CHECK_HIP(hipStreamQuery(second));
  append(0, 3);
  append(second, 4);
  append(hipStreamLegacy, 5);
  append(hipStreamPerThread, 6);
  append(apart, 1);
  CHECK_HIP(hipStreamSynchronize(apart));
  CHECK_ERROR(hipStreamQuery(second), hipErrorNotReady);
  CHECK_EQ(hipGetLastError(), hipSuccess);
  gate.open();
  expect(123456);
}

static void events() {
  hipStream_t first = new_stream(hipStreamNonBlocking), second = new_stream(hipStreamNonBlocking);
  hipEvent_t start, stop = new_event(hipEventBlockingSync), untimed = new_event(hipEventDisableTiming);
  CHECK_HIP(hipEventCreate(&start));
  float elapsed;
  CHECK_HIP(hipEventQuery(start));
  CHECK_HIP(hipStreamWaitEvent(second, start));
  CHECK_ERROR(hipEventElapsedTime(&elapsed, start, stop), hipErrorInvalidHandle);
  CHECK_HIP(hipEventRecord(start, first));
  CHECK_HIP(hipEventSynchronize(start));
  Gate gate(first);
  append(first, 1);
  CHECK_HIP(hipEventRecordWithFlags(stop, first, hipEventRecordDefault));
  CHECK_HIP(hipEventRecord(untimed, first));
  CHECK_HIP(hipStreamWaitEvent(second, untimed));
  // The wait is for the record before it, whatever becomes of the event or the stream.
  CHECK_ERROR(hipEventElapsedTime(&elapsed, start, untimed), hipErrorInvalidHandle);
  CHECK_HIP(hipEventDestroy(untimed));
  CHECK_HIP(hipStreamDestroy(first));
  append(second, 2);
  CHECK_ERROR(hipEventQuery(stop), hipErrorNotReady);
  CHECK_ERROR(hipEventElapsedTime(&elapsed, start, stop), hipErrorNotReady);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  gate.open();
  CHECK_HIP(hipEventSynchronize(stop));
  CHECK_HIP(hipEventElapsedTime(&elapsed, start, stop));
  CHECK(elapsed >= 19 && elapsed < 60000);
  expect(12);

  CHECK_ERROR(hipEventRecord(untimed, second), hipErrorInvalidHandle);
  CHECK_ERROR(hipEventRecord((hipEvent_t)second, second), hipErrorInvalidHandle);
  CHECK_ERROR(hipEventDestroy(untimed), hipErrorContextIsDestroyed);
  CHECK_ERROR(hipEventCreateWithFlags(&untimed, hipEventInterprocess), hipErrorInvalidValue);
  CHECK_ERROR(hipStreamSynchronize(first), hipErrorContextIsDestroyed);
  CHECK_ERROR(hipStreamDestroy(first), hipErrorContextIsDestroyed);
  CHECK_ERROR(hipStreamDestroy(0), hipErrorInvalidHandle);
}

static void host_functions() {
  static int calls;
  static hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t event = new_event(hipEventDisableTiming);
  auto count = [](void* expected) { CHECK_EQ(calls++, (int)(size_t)expected); };
  auto callback = [](hipStream_t stream, hipError_t status, void* expected) {
    CHECK(stream == second && status == hipSuccess);
    CHECK_EQ(calls++, (int)(size_t)expected);
  };
  for (size_t round = 0; round < 300; round++) {
    CHECK_HIP(hipLaunchHostFunc(first, count, (void*)(3 * round)));
    CHECK_HIP(hipLaunchHostFunc(first, count, (void*)(3 * round + 1)));
    CHECK_HIP(hipEventRecord(event, first));
    CHECK_HIP(hipStreamWaitEvent(second, event));
    CHECK_HIP(hipStreamAddCallback(second, callback, (void*)(3 * round + 2), 0));
    CHECK_HIP(hipEventRecord(event, second));
    CHECK_HIP(hipStreamWaitEvent(first, event));
  }
  CHECK_HIP(hipStreamSynchronize(first));
  CHECK_EQ(calls, 900);
  CHECK_ERROR(hipLaunchHostFunc(first, nullptr, nullptr), hipErrorInvalidValue);

  // A host function sees what came before it, and what comes after sees its work.
  int* pinned;
  CHECK_HIP(hipHostMalloc(&pinned, 4));
  *pinned = 0;
  append_digit<<<1, 1, 0, first>>>(pinned, 1);
  CHECK_HIP(hipLaunchHostFunc(first, [](void* data) { *(int*)data = *(int*)data * 10 + 2; }, pinned));
  append_digit<<<1, 1, 0, first>>>(pinned, 3);
  CHECK_HIP(hipStreamSynchronize(first));
  CHECK_EQ(*pinned, 123);

  // A copy from host memory to host memory is complete on return, even if both are pinned.
  int* copy;
  CHECK_HIP(hipHostMalloc(&copy, 4));
  *copy = 0;
  CHECK_HIP(hipLaunchHostFunc(
      first, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }, nullptr));
  CHECK_HIP(hipMemcpyAsync(copy, pinned, 4, hipMemcpyHostToHost, first));
  CHECK_EQ(*copy, 123);
}

static void values() {
  hipStream_t waiter = new_stream(hipStreamNonBlocking), writer = new_stream(hipStreamNonBlocking);
  uint64_t* words = new_zeroed<uint64_t>(2);
  CHECK_HIP(hipStreamWaitValue32(waiter, words, 0x50, hipStreamWaitValueEq, 0xf0));
  CHECK_HIP(hipStreamWaitValue64(waiter, words + 1, 1ull << 40, hipStreamWaitValueGte));
  append(waiter, 2);
  CHECK_HIP(hipStreamWriteValue32(writer, words, 0x157, 0));
  append(writer, 1);
  CHECK_HIP(hipStreamSynchronize(writer));
  CHECK_ERROR(hipStreamQuery(waiter), hipErrorNotReady);
  CHECK_HIP(hipStreamWriteValue64(writer, words + 1, 1ull << 41, 0));
  expect(12);

  hipStreamBatchMemOpParams batch[2] = {};
  batch[0].writeValue = {hipStreamMemOpWriteValue32, words, {8}, 0, nullptr};
  batch[1].waitValue = {hipStreamMemOpWaitValue32, words, {12}, hipStreamWaitValueAnd, nullptr};
  CHECK_HIP(hipStreamBatchMemOp(waiter, 2, batch, 0));
  CHECK_HIP(hipStreamSynchronize(waiter));
  CHECK_EQ(fetch(words), 8);
  CHECK_ERROR(hipStreamWaitValue32(waiter, words, 0, 9), hipErrorInvalidValue);
  CHECK_ERROR(hipStreamWriteValue64(waiter, (char*)words + 4, 0, 0), hipErrorInvalidValue);
}

static void properties() {
  int least, greatest, value;
  unsigned flags;
  hipStream_t stream, other;
  CHECK_HIP(hipDeviceGetStreamPriorityRange(&least, &greatest));
  CHECK_HIP(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest - 5));
  CHECK_HIP(hipStreamCreate(&other));
  CHECK_HIP(hipStreamGetPriority(stream, &value));
  CHECK(value == greatest && greatest < least);
  CHECK_HIP(hipStreamGetFlags(stream, &flags));
  CHECK_EQ(flags, hipStreamNonBlocking);
  CHECK_HIP(hipStreamGetDevice(stream, &value));
  CHECK(value == 0 && hipGetStreamDeviceId(stream) == 0);
  CHECK_ERROR(hipStreamCreateWithFlags(&stream, 2), hipErrorInvalidValue);
  hipLaunchAttributeValue setting = {};
  setting.syncPolicy = hipSyncPolicyYield;
  CHECK_HIP(hipStreamSetAttribute(stream, hipLaunchAttributeSynchronizationPolicy, &setting));
  CHECK_HIP(hipStreamCopyAttributes(other, stream));
  setting = {};
  CHECK_HIP(hipStreamGetAttribute(other, hipLaunchAttributeSynchronizationPolicy, &setting));
  CHECK_EQ(setting.syncPolicy, hipSyncPolicyYield);
  unsigned mask[32];
  CHECK_HIP(hipExtStreamGetCUMask(stream, 32, mask));
  int units = 0;
  for (unsigned word : mask) units += __builtin_popcount(word);
  CHECK_EQ(units, attribute(hipDeviceAttributeMultiprocessorCount));

  unsigned long long mine, theirs;
  CHECK_HIP(hipStreamGetId(hipStreamPerThread, &mine));
  std::thread([&] {
    CHECK_HIP(hipStreamGetId(hipStreamPerThread, &theirs));
    append(hipStreamPerThread, 7);
  }).join();
  CHECK(mine != theirs);
  expect(7);
}

// More launches than a stream may be ahead by, some behind a host function that waits for this thread.
static void long_queue() {
  Gate gate(0);
  for (int i = 0; i < 5000; i++) append(0, 0);
  gate.open();
  for (int i = 0; i < 5000; i++) append(0, 0);
  append(0, 3);
  expect(3);
}

int main() {
  number = new_zeroed<int>();
  null_stream_rules();
  events();
  host_functions();
  values();
  properties();
  long_queue();
}
