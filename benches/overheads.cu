// The runtime's overheads. With an argument it stops at the first result.
#include <thread>

#include "gpu.h"
#include "measure.h"

__global__ void store(long* out) { *out = 42; }

__global__ void follow(long** pointer) { **pointer = 42; }

__global__ void scale_and_add(float* to, const float* from, float factor, int size) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < size) to[index] = factor * to[index] + from[index];
}

static GPU(Stream_t) stream;
static long* word;

static void wait() { CALL(StreamSynchronize, stream); }

static void launch() { store<<<1, 1, 0, stream>>>(word); }

static void first_result() {
  long result = 0;
  CALL(Malloc, &word, sizeof result);
  store<<<1, 1>>>(word);
  CALL(Memcpy, &result, word, sizeof result, GPU(MemcpyDeviceToHost));
  if (result != 42) require(GPU(ErrorUnknown), "the first kernel");
}

static void launches() {
  row("launch, queued (us)", each(2000, launch, wait));
  row("launch and wait (us)", each(1000, [] { launch(), wait(); }));

  long** pointer;
  CALL(Malloc, &pointer, sizeof word);
  CALL(Memcpy, pointer, &word, sizeof word, GPU(MemcpyHostToDevice));
  auto following = [&] {
    auto launch = [&] { follow<<<1, 1, 0, stream>>>(pointer); };
    // Some runtimes take milliseconds over this.
    return each(each(2, launch, wait) > 100 ? 5 : 1000, launch, wait);
  };
  std::vector<void*> blocks;
  for (size_t count : {10, 1000, 10000}) {
    while (blocks.size() < count) CALL(Malloc, &blocks.emplace_back(), 4096);
    row("launch that follows pointers, " + std::to_string(count) + " allocations (us)", following());
  }
  for (void* block : blocks) CALL(Free, block);
  blocks.resize(100);
  for (void*& block : blocks) CALL(HostAlloc, &block, 4096, 0);
  row("launch that follows pointers, 100 pinned (us)", following());
  for (void* block : blocks) CALL(FreeHost, block);
}

static void allocations() {
  void* block;
  auto cycle = [&](size_t size) { CALL(Malloc, &block, size), CALL(Free, block); };
  row("malloc + free, 4 KiB (us)", each(1000, [&] { cycle(4096); }));
  row("malloc + free, 64 MiB (us)", each(50, [&] { cycle(64 << 20); }));
  auto ordered = [&] { CALL(MallocAsync, &block, 4096, stream), CALL(FreeAsync, block, stream); };
  row("async malloc + free (us)", each(1000, ordered, wait));
}

static void copies() {
  const auto to_device = GPU(MemcpyHostToDevice), to_host = GPU(MemcpyDeviceToHost);
  long result;
  row("8-byte copy to host (us)", each(1000, [&] { CALL(Memcpy, &result, word, sizeof result, to_host); }));

  std::vector<char> pageable(large_copy, 1);
  void *device, *pinned;
  CALL(Malloc, &device, large_copy);
  CALL(HostAlloc, &pinned, large_copy, 0);
  auto speed = [](void* to, void* from, GPU(MemcpyKind) kind) {
    return gigabytes_per_second([&] { CALL(Memcpy, to, from, large_copy, kind), CALL(DeviceSynchronize); });
  };
  row("pageable copy to device (GB/s)", speed(device, pageable.data(), to_device));
  row("pageable copy to host (GB/s)", speed(pageable.data(), device, to_host));
  row("pinned copy to host (GB/s)", speed(pinned, device, to_host));
  row("pinned copy to device (GB/s)", speed(device, pinned, to_device));
  CALL(Free, device);
  CALL(FreeHost, pinned);
}

static void objects() {
  GPU(Event_t) event;
  CALL(EventCreate, &event);
  row("event record (us)", each(1000, [&] { CALL(EventRecord, event, stream); }, wait));
  GPU(Stream_t) other;
  row("stream create + destroy (us)",
      each(100, [&] { CALL(StreamCreate, &other), CALL(StreamDestroy, other); }));
}

static void call_beside_a_wait() {
  using namespace std::chrono_literals;
  CALL(LaunchHostFunc, stream, [](void*) { std::this_thread::sleep_for(30ms); }, nullptr);
  std::thread waiter(wait);
  std::this_thread::sleep_for(10ms);
  int device;
  row("get device while another thread waits (us)", microseconds([&] { CALL(GetDevice, &device); }));
  waiter.join();
}

template <class Launch> static GPU(GraphExec_t) chain_of(int nodes, Launch launch) {
  GPU(Graph_t) graph;
  GPU(GraphExec_t) executable;
  CALL(StreamBeginCapture, stream, GPU(StreamCaptureModeGlobal));
  for (int node = 0; node < nodes; node++) launch();
  CALL(StreamEndCapture, stream, &graph);
  CALL(GraphInstantiateWithFlags, &executable, graph, 0);
  return executable;
}

static void graph() {
  const int nodes = 100, size = 16000;
  GPU(GraphExec_t) executable = chain_of(nodes, launch);
  auto replay = [&] { CALL(GraphLaunch, executable, stream); };
  row("graph, a node (us)", each(20, replay, wait) / nodes);

  float* arrays[2];
  for (float*& array : arrays)
    CALL(Malloc, &array, size * sizeof(float)), CALL(Memset, array, 0, size * sizeof(float));
  executable = chain_of(nodes, [&] {
    scale_and_add<<<(size + 255) / 256, 256, 0, stream>>>(arrays[0], arrays[1], 0.5f, size);
    std::swap(arrays[0], arrays[1]);
  });
  // The row is for a graph that has been running for a while.
  for (double spent = 0; spent < 1e6;) spent += microseconds([&] { replay(), wait(); });
  row("graph of 100 element-wise kernels (us)", each(20, replay, wait));
}

int main(int argc, char**) {
  double start_up = microseconds(first_result) / 1e3;
  row(argc > 1 ? "first result, cold (ms)" : "first result, warm (ms)", start_up);
  if (argc > 1) return 0;
  row("resident memory (MiB)", resident_mebibytes());
  CALL(StreamCreate, &stream);
  launches();
  allocations();
  copies();
  objects();
  graph();
  call_beside_a_wait();
  row("launch, queued, after a host function (us)", each(2000, launch, wait));
  CALL(GetLastError);
}
