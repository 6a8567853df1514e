// Stream capture: forks and joins, the three modes, and the calls that spoil a capture.
#include "graph_support.h"

static int* number;
static hipStream_t origin, forked;
static hipEvent_t event;

static void append(hipStream_t stream, int digit) { append_digit<<<1, 1, 0, stream>>>(number, digit); }

static void follow(hipStream_t stream, hipStream_t leader) {
  CHECK_HIP(hipEventRecord(event, leader));
  CHECK_HIP(hipStreamWaitEvent(stream, event));
}

static void begin(hipStreamCaptureMode mode = hipStreamCaptureModeGlobal) {
  CHECK_HIP(hipStreamBeginCapture(origin, mode));
}

static hipStreamCaptureStatus status_of(hipStream_t stream) {
  hipStreamCaptureStatus status;
  CHECK_HIP(hipStreamIsCapturing(stream, &status));
  return status;
}

static hipGraph_t end(hipError_t expected = hipSuccess) {
  hipGraph_t graph;
  CHECK_ERROR(hipStreamEndCapture(origin, &graph), expected);
  CHECK((graph != nullptr) == (expected == hipSuccess));
  CHECK(status_of(origin) == hipStreamCaptureStatusNone && status_of(forked) == hipStreamCaptureStatusNone);
  return graph;
}

static void fork_and_join() {
  int input = 0, output = 0, *scratch;
  begin();
  CHECK_HIP(hipMallocAsync(&scratch, 4, origin));
  CHECK_HIP(hipMemcpyAsync(scratch, &input, 4, hipMemcpyHostToDevice, origin));
  CHECK_HIP(hipMemcpyAsync(number, scratch, 4, hipMemcpyDeviceToDevice, origin));
  follow(forked, origin);
  CHECK_EQ(status_of(forked), hipStreamCaptureStatusActive);
  append(forked, 2);
  CHECK_HIP(hipMemsetAsync(scratch, 0, 4, origin));
  follow(origin, forked);
  append(origin, 3);
  CHECK_HIP(hipMemcpyAsync(&output, number, 4, hipMemcpyDeviceToHost, origin));
  CHECK_HIP(hipLaunchHostFunc(origin, [](void* value) { *(int*)value += 1000; }, &output));
  CHECK_HIP(hipFreeAsync(scratch, origin));
  hipGraph_t graph = end();
  CHECK(node_count(graph) == 9 && fetch(number) == 0 && output == 0);
  hipGraphExec_t exec = instantiate(graph);
  for (input = 1; input < 4; input++) {
    CHECK_EQ(outcome(exec, number), 100 * input + 23);
    CHECK_EQ(output, 100 * input + 1023);
  }
}

static void dependencies() {
  hipStreamCaptureStatus status;
  unsigned long long id, same_id;
  hipGraph_t graph;
  const hipGraphNode_t* frontier;
  size_t count;
  begin();
  append(origin, 1);
  CHECK_HIP(hipStreamGetCaptureInfo_v2(origin, &status, &id, &graph, &frontier, &count));
  CHECK_HIP(hipStreamGetCaptureInfo(origin, &status, &same_id));
  CHECK(id == same_id && count == 1);
  hipGraphNode_t first = frontier[0], empty;
  CHECK_HIP(hipGraphAddEmptyNode(&empty, graph, &first, 1));
  CHECK_HIP(hipStreamUpdateCaptureDependencies(origin, &empty, 1, hipStreamSetCaptureDependencies));
  append(origin, 2);
  CHECK_EQ(end(), graph);
  hipGraphNode_t second;
  CHECK_HIP(hipGraphNodeGetDependentNodes(empty, &second, &count));
  CHECK_EQ(count, 1);

  // Into a graph that exists, with a launch of another graph among the commands.
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(hipStreamBeginCaptureToGraph(origin, graph, &second, nullptr, 1, hipStreamCaptureModeGlobal));
  append(origin, 3);
  CHECK_HIP(hipGraphLaunch(exec, origin));
  CHECK_EQ(outcome(end(), number), 12312);

  // A stream that was joined stays so when the dependencies are replaced.
  hipStream_t side = new_stream();
  hipEvent_t event = new_event();
  begin();
  CHECK_HIP(hipEventRecord(event, origin));
  CHECK_HIP(hipStreamWaitEvent(side, event));
  append(side, 1);
  CHECK_HIP(hipEventRecord(event, side));
  CHECK_HIP(hipStreamWaitEvent(origin, event));
  CHECK_HIP(hipStreamUpdateCaptureDependencies(origin, nullptr, 0, hipStreamSetCaptureDependencies));
  CHECK_EQ(node_count(end()), 1);
}

static void mistakes() {
  hipGraph_t graph;
  CHECK_ERROR(hipStreamBeginCapture(0, hipStreamCaptureModeGlobal), hipErrorStreamCaptureUnsupported);
  CHECK_ERROR(hipStreamEndCapture(origin, &graph), hipErrorIllegalState);
  begin();
  CHECK_ERROR(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal), hipErrorIllegalState);
  follow(forked, origin);
  append(forked, 1);
  CHECK_ERROR(hipStreamEndCapture(forked, &graph), hipErrorStreamCaptureUnmatched);
  std::thread([&] {
    CHECK_ERROR(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureWrongThread);
  }).join();
  end(hipErrorStreamCaptureUnjoined);

  auto spoils = [](hipError_t (*call)(), hipError_t expected) {
    begin();
    CHECK_HIP(hipEventRecord(event, origin));
    CHECK_ERROR(call(), expected);
    CHECK_EQ(status_of(origin), hipStreamCaptureStatusInvalidated);
    CHECK_ERROR(hipMemsetAsync(number, 0, 4, origin), hipErrorStreamCaptureInvalidated);
    end(hipErrorStreamCaptureInvalidated);
  };
  spoils([] { return hipStreamSynchronize(origin); }, hipErrorStreamCaptureUnsupported);
  spoils([] { return hipStreamQuery(origin); }, hipErrorStreamCaptureUnsupported);
  spoils([] { return hipDeviceSynchronize(); }, hipErrorStreamCaptureUnsupported);
  spoils([] { return hipStreamSynchronize(forked); }, hipErrorStreamCaptureUnsupported);
  spoils([] { return hipEventSynchronize(event); }, hipErrorCapturedEvent);
  spoils([] { return hipMemset(number, 0, 4); }, hipErrorStreamCaptureImplicit);

  // Even the relaxed mode cannot wait for the device, though it can for another stream.
  begin(hipStreamCaptureModeRelaxed);
  CHECK_HIP(hipStreamSynchronize(forked));
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorStreamCaptureUnsupported);
  end(hipErrorStreamCaptureInvalidated);

  hipStream_t doomed = new_stream();
  CHECK_HIP(hipStreamBeginCapture(doomed, hipStreamCaptureModeGlobal));
  CHECK_HIP(hipStreamDestroy(doomed));
  CHECK_HIP(hipDeviceSynchronize());
}

static void modes() {
  auto check = [](hipStreamCaptureMode mode, bool elsewhere, hipStreamCaptureMode thread_mode, bool allowed) {
    auto allocate = [&] {
      void* memory;
      CHECK_HIP(hipThreadExchangeStreamCaptureMode(&thread_mode));
      CHECK_ERROR(hipMalloc(&memory, 4), allowed ? hipSuccess : hipErrorStreamCaptureUnsupported);
      CHECK_HIP(hipThreadExchangeStreamCaptureMode(&thread_mode));
    };
    begin(mode);
    elsewhere ? std::thread(allocate).join() : allocate();
    end(allowed ? hipSuccess : hipErrorStreamCaptureInvalidated);
  };
  const auto global = hipStreamCaptureModeGlobal, local = hipStreamCaptureModeThreadLocal,
             relaxed = hipStreamCaptureModeRelaxed;
  check(global, false, global, false);
  check(global, true, global, false);
  check(global, true, local, true);
  check(global, false, relaxed, true);
  check(local, false, global, false);
  check(local, true, global, true);
  check(relaxed, false, global, true);
}

int main() {
  number = new_zeroed<int>();
  origin = new_stream();
  forked = new_stream();
  event = new_event();
  fork_and_join();
  dependencies();
  mistakes();
  modes();
}
