// Graphs that are built node by node: their structure, each type of node, and changes after instantiation.
// RUN:
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "graph_support.h"
#include <fstream>
#include <sstream>

using Nodes = std::vector<hipGraphNode_t>;
static int* number;
__device__ int variable;

// The arguments are copied when a node takes them.
static hipKernelNodeParams* appending(int digit) {
  static int value;
  static void* arguments[] = {&number, &value};
  static hipKernelNodeParams parameters = {1, nullptr, (void*)append_digit<int>, 1, arguments, 0};
  value = digit;
  return &parameters;
}

static hipGraphNode_t add_digit(hipGraph_t graph, int digit, Nodes after = {}) {
  hipGraphNode_t node;
  CHECK_HIP(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), appending(digit)));
  return node;
}

static void structure() {
  hipGraph_t graph = new_graph(), clone;
  hipGraphNode_t last = add_digit(graph, 3), first = add_digit(graph, 1),
                 middle = add_digit(graph, 2, {first});
  hipGraphNode_t empty, found[3], sources[3];
  CHECK_HIP(hipGraphAddEmptyNode(&empty, graph, &middle, 1));
  CHECK_HIP(hipGraphAddDependencies(graph, &empty, &last, 1));
  CHECK_ERROR(hipGraphAddDependencies(graph, &empty, &last, 1), hipErrorInvalidValue);
  CHECK_ERROR(hipGraphAddDependencies(new_graph(), &first, &last, 1), hipErrorInvalidValue);
  CHECK_EQ(outcome(graph, number), 123);

  size_t count = 3;
  CHECK_HIP(hipGraphGetRootNodes(graph, found, &count));
  CHECK(count == 1 && found[0] == first && !found[1]);
  CHECK_HIP(hipGraphNodeGetDependencies(last, found, &count));
  CHECK_EQ(found[0], empty);
  CHECK_HIP(hipGraphNodeGetDependentNodes(first, found, &count));
  CHECK_EQ(found[0], middle);
  count = 3;
  CHECK_HIP(hipGraphGetEdges(graph, sources, found, &count));
  CHECK(count == 3 && sources[0] == first && found[0] == middle);
  hipGraphNodeType type;
  CHECK_HIP(hipGraphNodeGetType(empty, &type));
  CHECK_EQ(type, hipGraphNodeTypeEmpty);

  CHECK_HIP(hipGraphDebugDotPrint(graph, "graph.dot", hipGraphDebugDotFlagsVerbose));
  std::stringstream dot;
  dot << std::ifstream("graph.dot").rdbuf();
  CHECK(dot.str().find("append_digit") != std::string::npos && dot.str().find(" -> ") != std::string::npos);

  hipGraphExec_t exec;
  CHECK_HIP(hipGraphClone(&clone, graph));
  CHECK_HIP(hipGraphAddDependencies(graph, &last, &first, 1));
  CHECK_ERROR(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0), hipErrorInvalidValue);
  CHECK_HIP(hipGraphRemoveDependencies(graph, &empty, &last, 1));
  CHECK_EQ(outcome(graph, number), 312);
  CHECK_HIP(hipGraphNodeFindInClone(&found[0], first, clone));
  CHECK_HIP(hipGraphDestroyNode(found[0]));
  CHECK_HIP(hipGraphDestroy(graph));
  CHECK_EQ(outcome(clone, number), 23);
  CHECK_ERROR(hipGraphDestroy(graph), hipErrorInvalidValue);
  CHECK_ERROR(hipGraphNodeGetType(first, &type), hipErrorInvalidValue);
}

static void kernels_and_children() {
  hipGraph_t graph = new_graph(), child = new_graph(), embedded;
  hipGraphNode_t first = add_digit(graph, 1), inner = add_digit(child, 2), nested;
  CHECK_HIP(hipGraphAddChildGraphNode(&nested, graph, &first, 1, child));
  hipGraphNode_t last = add_digit(graph, 3, {nested}), culprit;
  hipGraphExec_t exec;
  hipGraphInstantiateParams request = {nullptr, hipGraphInstantiateFlagUpload, hipGraphInstantiateError, 0};
  CHECK_HIP(hipGraphInstantiateWithParams(&exec, graph, &request));
  CHECK_EQ(request.result_out, hipGraphInstantiateSuccess);
  CHECK_HIP(hipGraphUpload(exec, 0));
  CHECK_HIP(hipGraphKernelNodeSetParams(first, appending(4)));
  CHECK_HIP(hipGraphKernelNodeSetParams(inner, appending(5)));
  CHECK_EQ(outcome(exec, number), 123);
  CHECK_HIP(hipGraphExecChildGraphNodeSetParams(exec, nested, child));
  CHECK_HIP(hipGraphExecKernelNodeSetParams(exec, last, appending(6)));
  CHECK_EQ(outcome(exec, number), 156);
  unsigned enabled;
  CHECK_HIP(hipGraphNodeSetEnabled(exec, first, 0));
  CHECK_HIP(hipGraphNodeGetEnabled(exec, first, &enabled));
  CHECK(!enabled && outcome(exec, number) == 56);
  CHECK_HIP(hipGraphNodeSetEnabled(exec, first, 1));
  CHECK_ERROR(hipGraphNodeSetEnabled(exec, nested, 0), hipErrorInvalidValue);

  hipGraphExecUpdateResult result;
  CHECK_HIP(hipGraphExecUpdate(exec, graph, &culprit, &result));
  CHECK_EQ(outcome(exec, number), 423);
  CHECK_HIP(hipGraphChildGraphNodeGetGraph(nested, &embedded));
  add_digit(embedded, 7);
  CHECK_ERROR(hipGraphExecUpdate(exec, graph, &culprit, &result), hipErrorGraphExecUpdateFailure);
  CHECK_EQ(result, hipGraphExecUpdateErrorTopologyChanged);
  CHECK(outcome(exec, number) == 423 && outcome(graph, number) == 4273);

  hipKernelNodeParams parameters;
  CHECK_HIP(hipGraphKernelNodeGetParams(first, &parameters));
  CHECK(parameters.func == (void*)append_digit<int> && *(int*)parameters.kernelParams[1] == 4);
  hipKernelNodeAttrValue priority = {};
  priority.priority = -1;
  CHECK_HIP(hipGraphKernelNodeSetAttribute(first, hipKernelNodeAttributePriority, &priority));
  CHECK_HIP(hipGraphKernelNodeCopyAttributes(first, last));
  priority = {};
  CHECK_HIP(hipGraphKernelNodeGetAttribute(last, hipKernelNodeAttributePriority, &priority));
  CHECK_EQ(priority.priority, -1);

  hipGraphNodeParams any = {};
  any.type = hipGraphNodeTypeKernel;
  any.kernel = *appending(8);
  CHECK_HIP(hipGraphExecNodeSetParams(exec, last, &any));
  CHECK_HIP(hipGraphNodeSetParams(first, &any));
  CHECK_HIP(hipGraphAddNode(&culprit, graph, &last, 1, &any));
  CHECK(outcome(exec, number) == 428 && outcome(graph, number) == 82738);

  // Nesting has a limit.
  hipError_t status = hipSuccess;
  for (int depth = 0; depth < 100 && status == hipSuccess; depth++) {
    hipGraph_t outer = new_graph();
    status = hipGraphAddChildGraphNode(&nested, outer, nullptr, 0, child);
    child = outer;
  }
  CHECK_EQ(status, hipErrorInvalidValue);
}

// Adds a node to a new graph, then changes it in the graph and in the executable one, to set the number to 1,
// 2 and 3.
template <class Add, class Set, class SetInExec>
static hipGraphNode_t three_ways(Add add, Set set, SetInExec set_in_exec) {
  hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  CHECK_HIP(add(&node, graph, 1));
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(set(node, 2));
  CHECK(outcome(exec, number) == 1 && outcome(graph, number) == 2);
  CHECK_HIP(set_in_exec(exec, node, 3));
  CHECK(outcome(exec, number) == 3 && outcome(graph, number) == 2);
  return node;
}

#define THREE_WAYS(add, set, set_in_exec, ...)                                                               \
  three_ways([&](auto node, auto graph, int n) { return add(node, graph, nullptr, 0, __VA_ARGS__); },        \
             [&](auto node, int n) { return set(node, __VA_ARGS__); },                                       \
             [&](auto exec, auto node, int n) { return set_in_exec(exec, node, __VA_ARGS__); })

template <class T> static T* kept(T value) {
  static T copy;
  return &(copy = value);
}

__device__ int numbers[4] = {0, 1, 2, 3};

static void copies_and_fills() {
  static int source[4] = {0, 1, 2, 3};
  const hipMemcpyKind up = hipMemcpyHostToDevice;
  hipGraphNode_t node = THREE_WAYS(hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D,
                                   hipGraphExecMemcpyNodeSetParams1D, number, source + n, 4, up);
  hipMemcpy3DParms box;
  CHECK_HIP(hipGraphMemcpyNodeGetParams(node, &box));
  CHECK(box.srcPtr.ptr == source + 2 && box.dstPtr.ptr == number && box.extent.width == 4 && box.kind == up);
  auto box_at = [&](size_t n) {
    return kept<hipMemcpy3DParms>({0, {0, n, 0}, {source, 4, 4, 4}, 0, {}, {number, 4, 4, 1}, {4, 1, 1}, up});
  };
  node = THREE_WAYS(hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams,
                    box_at(n));
  HIP_MEMCPY3D driver_box;
  CHECK_HIP(hipDrvGraphMemcpyNodeGetParams(node, &driver_box));
  CHECK(driver_box.srcY == 2 && driver_box.srcHost == source && driver_box.dstDevice == number);
  auto driver_box_at = [&](size_t n) { return driver_box.srcY = n, &driver_box; };
  auto set_box = [](hipGraphNode_t node, HIP_MEMCPY3D* box, hipCtx_t) {
    return hipDrvGraphMemcpyNodeSetParams(node, box);
  };
  THREE_WAYS(hipDrvGraphAddMemcpyNode, set_box, hipDrvGraphExecMemcpyNodeSetParams, driver_box_at(n),
             nullptr);
  THREE_WAYS(hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol,
             hipGraphExecMemcpyNodeSetParamsFromSymbol, number, numbers, 4, 4 * n, hipMemcpyDeviceToDevice);

  auto fill = [](unsigned n) { return kept<hipMemsetParams>({number, 4, 1, 0, n, 1}); };
  node = THREE_WAYS(hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams,
                    fill(n));
  hipMemsetParams given;
  CHECK_HIP(hipGraphMemsetNodeGetParams(node, &given));
  CHECK(given.dst == number && given.value == 2 && given.elementSize == 4 && given.width == 1 &&
        given.pitch == 0);
  CHECK_ERROR(hipGraphMemcpyNodeGetParams(node, &box), hipErrorInvalidValue);
  CHECK_ERROR(hipGraphKernelNodeSetParams(node, appending(1)), hipErrorInvalidValue);
  auto set_fill = [](hipGraphNode_t node, hipMemsetParams* fill, hipCtx_t) {
    return hipGraphMemsetNodeSetParams(node, fill);
  };
  THREE_WAYS(hipDrvGraphAddMemsetNode, set_fill, hipDrvGraphExecMemsetNodeSetParams, fill(n), nullptr);

  int* allocated = number;
  CHECK_HIP(hipGetSymbolAddress((void**)&number, variable));
  THREE_WAYS(hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol,
             hipGraphExecMemcpyNodeSetParamsToSymbol, &variable, source + n, 4, 0, up);

  CHECK_HIP(hipHostMalloc(&number, 4));
  auto call = [](size_t n) {
    return kept<hipHostNodeParams>({[](void* n) { *number = (int)(size_t)n; }, (void*)n});
  };
  node = THREE_WAYS(hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams, call(n));
  hipHostNodeParams function;
  CHECK_HIP(hipGraphHostNodeGetParams(node, &function));
  CHECK_EQ((size_t)function.userData, 2);
  number = allocated;
}

static void events() {
  hipGraph_t graph = new_graph();
  hipEvent_t before = new_event(), after = new_event(), unused = new_event(), found;
  hipGraphNode_t wait, record;
  CHECK_HIP(hipGraphAddEventWaitNode(&wait, graph, nullptr, 0, before));
  hipGraphNode_t kernel = add_digit(graph, 2, {wait});
  CHECK_HIP(hipGraphAddEventRecordNode(&record, graph, &kernel, 1, after));
  CHECK_HIP(hipGraphEventWaitNodeSetEvent(wait, unused));
  CHECK_HIP(hipGraphEventRecordNodeSetEvent(record, unused));
  CHECK_HIP(hipGraphEventWaitNodeGetEvent(wait, &found));
  CHECK_EQ(found, unused);
  CHECK_HIP(hipGraphEventRecordNodeGetEvent(record, &found));
  CHECK_EQ(found, unused);
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(hipGraphExecEventWaitNodeSetEvent(exec, wait, before));
  CHECK_HIP(hipGraphExecEventRecordNodeSetEvent(exec, record, after));
  CHECK_HIP(hipMemset(number, 0, 4));
  hipStream_t first = new_stream(), second = new_stream(), third = new_stream();
  Gate gate(first);
  append_digit<<<1, 1, 0, first>>>(number, 1);
  CHECK_HIP(hipEventRecord(before, first));
  CHECK_HIP(hipGraphLaunch(exec, second));
  CHECK_HIP(hipGraphExecDestroy(exec));
  CHECK_HIP(hipStreamWaitEvent(third, after));
  append_digit<<<1, 1, 0, third>>>(number, 3);
  gate.open();
  CHECK_EQ(fetch(number), 123);
}

static uint64_t graph_memory(hipGraphMemAttributeType which) {
  uint64_t bytes;
  CHECK_HIP(hipDeviceGetGraphMemAttribute(0, which, &bytes));
  return bytes;
}

static void memory_nodes() {
  hipGraph_t graph = new_graph(), freeing = new_graph(), clone;
  hipMemAllocNodeParams request = {}, given;
  request.poolProps.allocType = hipMemAllocationTypePinned;
  request.poolProps.location = {hipMemLocationTypeDevice, 0};
  request.bytesize = 1024;
  hipMemAccessDesc access = {request.poolProps.location, hipMemAccessFlagsProtReadWrite};
  request.accessDescs = &access, request.accessDescCount = 1;
  hipGraphNode_t allocation, node;
  CHECK_HIP(hipGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &request));
  access = {};
  CHECK_HIP(hipGraphMemAllocNodeGetParams(allocation, &given));
  CHECK(given.dptr == request.dptr && given.bytesize == 1024);
  CHECK(given.accessDescCount == 1 && given.accessDescs->flags == hipMemAccessFlagsProtReadWrite);
  int *memory = (int*)request.dptr, *found;
  hipMemsetParams fill = {memory, 4, 1, 0, 42, 256};
  CHECK_HIP(hipGraphAddMemsetNode(&node, graph, &allocation, 1, &fill));
  CHECK_ERROR(hipGraphAddMemFreeNode(&node, freeing, nullptr, 0, number), hipErrorInvalidValue);
  CHECK_HIP(hipDrvGraphAddMemFreeNode(&node, freeing, nullptr, 0, memory));
  CHECK_HIP(hipGraphMemFreeNodeGetParams(node, &found));
  CHECK_EQ(found, memory);
  hipGraph_t unused = new_graph();
  CHECK_HIP(hipGraphAddMemFreeNode(&node, unused, nullptr, 0, memory));
  CHECK(node_count(unused) == 1 && hipGraphDestroy(unused) == hipSuccess);
  CHECK_ERROR(hipGraphClone(&clone, graph), hipErrorNotSupported);

  hipGraphExec_t exec = instantiate(graph), free_exec = instantiate(freeing);
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_ERROR(hipGraphLaunch(exec, 0), hipErrorInvalidValue);
  CHECK_HIP(hipGraphLaunch(free_exec, 0));
  CHECK_HIP(hipGraphExecDestroy(exec));
  exec = instantiate(graph, hipGraphInstantiateFlagAutoFreeOnLaunch);
  unsigned long long flags;
  CHECK_HIP(hipGraphExecGetFlags(exec, &flags));
  CHECK_EQ(flags, hipGraphInstantiateFlagAutoFreeOnLaunch);
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_HIP(hipGraphLaunch(exec, 0));
  for (auto each : {exec, free_exec}) CHECK_HIP(hipGraphExecDestroy(each));
  for (auto each : {graph, freeing}) CHECK_HIP(hipGraphDestroy(each));
  // The memory outlives the graphs until it is freed.
  CHECK(fetch(memory + 255) == 42 && graph_memory(hipGraphMemAttrUsedMemCurrent) == 1024);
  CHECK_HIP(hipFree(memory));
  CHECK_HIP(hipDeviceGraphMemTrim(0));
  CHECK(graph_memory(hipGraphMemAttrReservedMemCurrent) == 0 &&
        graph_memory(hipGraphMemAttrUsedMemHigh) == 1024);
  uint64_t zero = 0;
  CHECK_HIP(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrUsedMemHigh, &zero));
  CHECK_EQ(graph_memory(hipGraphMemAttrUsedMemHigh), 0);
}

static void user_objects() {
  int destroyed = 0;
  hipUserObject_t object;
  CHECK_HIP(hipUserObjectCreate(
      &object, &destroyed, [](void* count) { ++*(int*)count; }, 1, hipUserObjectNoDestructorSync));
  hipGraph_t graph = new_graph();
  add_digit(graph, 1);
  CHECK_HIP(hipUserObjectRetain(object, 2));
  CHECK_HIP(hipGraphRetainUserObject(graph, object, 2, hipGraphUserObjectMove));
  CHECK_HIP(hipGraphReleaseUserObject(graph, object));
  CHECK_HIP(hipUserObjectRelease(object));
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(hipGraphDestroy(graph));
  Gate gate(0);
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_HIP(hipGraphExecDestroy(exec));
  CHECK_EQ(destroyed, 0);
  gate.open();
  CHECK_HIP(hipStreamSynchronize(0));
  CHECK_EQ(destroyed, 1);
  CHECK_ERROR(hipUserObjectRetain(object), hipErrorInvalidValue);
  CHECK_HIP(hipUserObjectRelease(object));
  CHECK_EQ(destroyed, 1);
}

// An executable graph whose one user object calls `destructor`.
static hipGraphExec_t owner_of(hipHostFn_t destructor, void* data) {
  hipUserObject_t object;
  CHECK_HIP(hipUserObjectCreate(&object, data, destructor, 1, hipUserObjectNoDestructorSync));
  hipGraph_t graph = new_graph();
  add_digit(graph, 1);
  CHECK_HIP(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  // Releasing more than are held does nothing.
  CHECK_HIP(hipGraphReleaseUserObject(graph, object, 2));
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(hipGraphDestroy(graph));
  return exec;
}

static void user_objects_in_a_capture() {
  int destroyed = 0;
  hipGraphExec_t exec = owner_of([](void* count) { ++*(int*)count; }, &destroyed);
  hipStream_t stream = new_stream();
  hipGraph_t captured;
  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK_HIP(hipGraphLaunch(exec, stream));
  CHECK_HIP(hipStreamEndCapture(stream, &captured));
  CHECK_HIP(hipGraphExecDestroy(exec));
  CHECK_EQ(destroyed, 0);
  CHECK_HIP(hipGraphDestroy(captured));
  CHECK_EQ(destroyed, 1);
}

// A launch that is long enough to wait for its stream lets go of an earlier one's object, whose destructor
// uses the graph that is being launched.
static void destructor_under_no_lock() {
  static hipGraphExec_t long_one;
  static hipGraphNode_t node;
  static unsigned enabled = 0;
  hipGraph_t graph = new_graph();
  node = add_digit(graph, 0);
  int* word = new_zeroed<int>();
  hipMemsetParams fill = {word, 4, 1, 0, 0, 1};
  for (int i = 0; i < 5000; i++) {
    hipGraphNode_t other;
    CHECK_HIP(hipGraphAddMemsetNode(&other, graph, nullptr, 0, &fill));
  }
  long_one = instantiate(graph);
  hipGraphExec_t owner =
      owner_of([](void*) { CHECK_HIP(hipGraphNodeGetEnabled(long_one, node, &enabled)); }, nullptr);
  CHECK_HIP(hipGraphLaunch(owner, 0));
  CHECK_HIP(hipGraphExecDestroy(owner));
  CHECK_HIP(hipGraphLaunch(long_one, 0));
  CHECK_EQ(enabled, 1);
  CHECK_HIP(hipDeviceSynchronize());
}

// The thread of a host function is the one that sees the launch end, and the destructor waits for that
// stream.
static void destructor_beside_a_host_function() {
  static std::atomic<bool> has_run;
  hipGraphExec_t exec =
      owner_of([](void* memory) { has_run = hipFree(memory) == hipSuccess; }, new_zeroed<int>());
  Gate gate(0);
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_HIP(hipGraphExecDestroy(exec));
  CHECK_HIP(hipLaunchHostFunc(0, [](void*) {}, nullptr));
  gate.open();
  while (!has_run) std::this_thread::yield();
}

// A graph and its executable graphs go their own ways, also in nested graphs and after most nodes were
// removed.
static void changes_on_either_side() {
  hipGraph_t inner = new_graph(), middle = new_graph(), graph = new_graph();
  hipGraphNode_t child, nested;
  add_digit(inner, 2);
  CHECK_HIP(hipGraphAddChildGraphNode(&child, middle, nullptr, 0, inner));
  Nodes spare(10);
  for (auto& node : spare) node = add_digit(graph, 9);
  hipGraphNode_t first = add_digit(graph, 1);
  CHECK_HIP(hipGraphAddChildGraphNode(&child, graph, &first, 1, middle));
  for (auto node : spare) CHECK_HIP(hipGraphDestroyNode(node));
  hipGraphExec_t exec = instantiate(graph), twin = instantiate(graph);
  size_t count = 1;
  nested = child;
  for (int depth = 0; depth < 2; depth++) {
    CHECK_HIP(hipGraphChildGraphNodeGetGraph(nested, &inner));
    CHECK_HIP(hipGraphGetNodes(inner, &nested, &count));
  }
  CHECK_HIP(hipGraphExecKernelNodeSetParams(exec, first, appending(3)));
  CHECK_HIP(hipGraphExecKernelNodeSetParams(exec, nested, appending(4)));
  CHECK_EQ(outcome(graph, number), 12);
  CHECK_HIP(hipGraphKernelNodeSetParams(nested, appending(5)));
  hipGraphNode_t later = add_digit(graph, 6, {child});
  CHECK_ERROR(hipGraphExecKernelNodeSetParams(exec, later, appending(7)), hipErrorInvalidValue);
  CHECK(outcome(exec, number) == 34 && outcome(twin, number) == 12 && outcome(graph, number) == 156);
}

// An update compares the edges, not the order in which they were made.
static void updates_and_edges() {
  const auto chain = [](int digit, std::vector<int> sources) {
    hipGraph_t graph = new_graph();
    Nodes nodes = {add_digit(graph, 1), add_digit(graph, 2), add_digit(graph, digit)};
    for (int from : sources) CHECK_HIP(hipGraphAddDependencies(graph, &nodes[from], &nodes[from + 1], 1));
    return graph;
  };
  hipGraphExec_t exec = instantiate(chain(3, {0, 1}));
  hipGraphNode_t culprit;
  hipGraphExecUpdateResult result;
  CHECK_HIP(hipGraphExecUpdate(exec, chain(4, {1, 0}), &culprit, &result));
  CHECK_ERROR(hipGraphExecUpdate(exec, chain(5, {0}), &culprit, &result), hipErrorGraphExecUpdateFailure);
  CHECK(result == hipGraphExecUpdateErrorTopologyChanged && culprit && outcome(exec, number) == 124);
}

static void fixed_by_instantiation() {
  hipGraph_t graph;
  hipGraphNode_t node;
  hipGraphExec_t exec;
  int host;
  CHECK_HIP(hipGraphCreate(&graph, 0));
  CHECK_HIP(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, &host, number, 4, hipMemcpyDeviceToHost));
  hipGraphNode_t fill_node;
  hipMemsetParams rows = {};
  rows.dst = number;
  rows.elementSize = rows.width = 1;
  rows.height = rows.pitch = 2;
  CHECK_HIP(hipGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &rows));
  CHECK_HIP(hipGraphInstantiateWithFlags(&exec, graph, 0));
  rows.value = 1;
  CHECK_HIP(hipGraphExecMemsetNodeSetParams(exec, fill_node, &rows));
  rows.width = 2;
  CHECK_ERROR(hipGraphExecMemsetNodeSetParams(exec, fill_node, &rows), hipErrorInvalidValue);
  CHECK_ERROR(hipGraphExecMemcpyNodeSetParams1D(exec, node, &host, number, 4, hipMemcpyHostToHost),
              hipErrorInvalidValue);
  CHECK_HIP(hipGraphExecMemcpyNodeSetParams1D(exec, node, &host, number, 2, hipMemcpyDeviceToHost));
  hipMemcpy3DParms too_wide;
  CHECK_HIP(hipGraphMemcpyNodeGetParams(node, &too_wide));
  too_wide.dstPtr.pitch = 1;
  CHECK_ERROR(hipGraphExecMemcpyNodeSetParams(exec, node, &too_wide), hipErrorInvalidValue);
}

static void cooperative_nodes_stay_so() {
  hipGraph_t graph = new_graph();
  hipGraphNode_t node = add_digit(graph, 1);
  hipLaunchAttributeValue value = {};
  value.cooperative = 1;
  CHECK_HIP(hipGraphKernelNodeSetAttribute(node, hipLaunchAttributeCooperative, &value));
  CHECK_HIP(hipGraphKernelNodeSetParams(node, appending(2)));
  hipGraphExec_t exec = instantiate(graph);
  hipKernelNodeParams large = *appending(3);
  large.gridDim = 1 << 30;
  CHECK_ERROR(hipGraphKernelNodeSetParams(node, &large), hipErrorCooperativeLaunchTooLarge);
  CHECK_ERROR(hipGraphExecKernelNodeSetParams(exec, node, &large), hipErrorCooperativeLaunchTooLarge);
  CHECK_EQ(outcome(exec, number), 2);
}

int main() {
  number = new_zeroed<int>();
  structure();
  kernels_and_children();
  copies_and_fills();
  fixed_by_instantiation();
  cooperative_nodes_stay_so();
  events();
  memory_nodes();
  changes_on_either_side();
  updates_and_edges();
  user_objects();
  user_objects_in_a_capture();
  destructor_under_no_lock();
  destructor_beside_a_host_function();
}
