// The rest of the API, each area at a small and a large size.
#include <thread>

#include "gpu.h"
#include "measure.h"

constexpr auto to_device = GPU(MemcpyHostToDevice), to_host = GPU(MemcpyDeviceToHost);
constexpr auto within_device = GPU(MemcpyDeviceToDevice);
constexpr size_t room = size_t(80) << 20;

static GPU(Stream_t) stream;
static char *device, *other, *pinned, *pageable;

static void wait() { CALL(StreamSynchronize, stream); }

// Each of `work`, to completion.
template <class Work> void measure(const std::string& name, bool large, Work work) {
  row(name + " (us)", each(large ? 1 : 100, [&] { work(), wait(); }, [] {}, large ? 3 : 5));
}

struct Route {
  const char* name;
  char *to, *from;
  GPU(MemcpyKind) kind;
};

static std::vector<Route> routes() {
  return {{"pageable to device", device, pageable, to_device},
          {"device to pageable", pageable, device, to_host},
          {"pinned to device", device, pinned, to_device},
          {"device to pinned", pinned, device, to_host},
          {"within the device", other, device, within_device}};
}

struct Box {
  const char* name;
  size_t width, height, depth, pitch;

  bool is_large() const { return height * depth > 1000; }
  GPU(Extent) extent() const { return {width, height, depth}; }
  GPU(PitchedPtr) at(char* start) const { return {start, pitch, width, height}; }
};

static const Box planes[] = {{"256 B x 16", 256, 16, 1, 512},
                             {"16 KiB x 4096", 16384, 4096, 1, 16896},
                             {"4 B x 65536", 4, 65536, 1, 512}};
static const Box volumes[] = {{"64 B x 8 x 8", 64, 8, 8, 128}, {"1 KiB x 256 x 256", 1024, 256, 256, 1152}};

static void copies() {
  for (Route route : routes()) {
    for (size_t kibibytes : {4, 1024, 65536})
      measure("copy, " + std::to_string(kibibytes) + " KiB, " + route.name, kibibytes > 1024,
              [&] { CALL(MemcpyAsync, route.to, route.from, kibibytes << 10, route.kind, stream); });
    for (Box box : planes)
      measure(std::string("2D copy, ") + box.name + ", " + route.name, box.is_large(), [&] {
        CALL(Memcpy2DAsync, route.to, box.pitch, route.from, box.pitch, box.width, box.height, route.kind,
             stream);
      });
    for (Box box : volumes) {
      GPU(Memcpy3DParms) copy = {};
      copy.dstPtr = box.at(route.to), copy.srcPtr = box.at(route.from);
      copy.extent = box.extent(), copy.kind = route.kind;
      measure(std::string("3D copy, ") + box.name + ", " + route.name, box.is_large(),
              [&] { CALL(Memcpy3DAsync, &copy, stream); });
    }
  }
}

static void fills() {
  for (size_t kibibytes : {4, 1024, 65536})
    measure("fill, " + std::to_string(kibibytes) + " KiB", kibibytes > 1024,
            [&] { CALL(MemsetAsync, device, 1, kibibytes << 10, stream); });
  for (Box box : planes)
    measure(std::string("2D fill, ") + box.name, box.is_large(),
            [&] { CALL(Memset2DAsync, device, box.pitch, 1, box.width, box.height, stream); });
  for (Box box : volumes)
    measure(std::string("3D fill, ") + box.name, box.is_large(),
            [&] { CALL(Memset3DAsync, box.at(device), 1, box.extent(), stream); });
}

__global__ void sample(GPU(TextureObject_t) texture, float* out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * side + x] = tex2D<float>(texture, 0.9f * x + 0.1f * y, 0.9f * y + 0.1f * x);
}

static void textures(int side) {
  const std::string size = std::to_string(side) + " x " + std::to_string(side);
  const bool large = side > 100;
  auto format = GPU(CreateChannelDesc)<float>();
  GPU(ResourceDesc) resource = {};
  GPU(Array_t) & array = resource.res.array.array;
  resource.resType = GPU(ResourceTypeArray);
  measure("array malloc + free, " + size, false,
          [&] { CALL(MallocArray, &array, &format, side, side, 0), CALL(FreeArray, array); });
  CALL(MallocArray, &array, &format, side, side, 0);
  const size_t width = side * sizeof(float);
  measure("copy to an array, " + size, large,
          [&] { CALL(Memcpy2DToArray, array, 0, 0, pageable, width, width, side, to_device); });

  GPU(TextureDesc) sampling = {};
  GPU(TextureObject_t) texture;
  sampling.addressMode[0] = sampling.addressMode[1] = GPU(AddressModeClamp);
  auto create = [&] { CALL(CreateTextureObject, &texture, &resource, &sampling, nullptr); };
  measure("texture create + destroy, " + size, false, [&] { create(), CALL(DestroyTextureObject, texture); });
  for (auto filter : {GPU(FilterModePoint), GPU(FilterModeLinear)}) {
    sampling.filterMode = filter;
    create();
    measure((filter == GPU(FilterModePoint) ? "sample, nearest, " : "sample, linear, ") + size, large, [&] {
      sample<<<dim3(side / 16, side / 16), dim3(16, 16), 0, stream>>>(texture, (float*)other, side);
    });
    CALL(DestroyTextureObject, texture);
  }
  CALL(FreeArray, array);
}

__global__ void print() { printf("%d of %d: %.1f\n", threadIdx.x, blockIdx.x, 0.5); }

static void printing() {
  measure("printf, 1 line", false, [] { print<<<1, 1, 0, stream>>>(); });
  measure("printf, 4,096 lines", true, [] { print<<<32, 128, 0, stream>>>(); });
}

__global__ void store(int* out, int value) { *out = value; }

static void launch(GPU(Stream_t) on, int value) { store<<<1, 1, 0, on>>>((int*)device, value); }

static void events() {
  GPU(Event_t) start, stop, untimed;
  CALL(EventCreate, &start), CALL(EventCreate, &stop);
  measure("time a kernel with two events", false, [&] {
    CALL(EventRecord, start, stream), launch(stream, 0), CALL(EventRecord, stop, stream);
    float milliseconds;
    CALL(EventSynchronize, stop), CALL(EventElapsedTime, &milliseconds, start, stop);
  });
  GPU(Stream_t) second;
  CALL(StreamCreate, &second);
  CALL(EventCreateWithFlags, &untimed, GPU(EventDisableTiming));
  measure("a kernel after another stream's", false, [&] {
    launch(second, 0), CALL(EventRecord, untimed, second);
    CALL(StreamWaitEvent, stream, untimed, 0), launch(stream, 0);
  });
  CALL(StreamDestroy, second);
}

static GPU(Graph_t) chain(int nodes, int value) {
  GPU(Graph_t) graph;
  CALL(StreamBeginCapture, stream, GPU(StreamCaptureModeGlobal));
  for (int node = 0; node < nodes; node++) launch(stream, value);
  CALL(StreamEndCapture, stream, &graph);
  return graph;
}

static void graph_updates(int nodes) {
  const std::string size = std::to_string(nodes) + " nodes";
  GPU(Graph_t) graphs[] = {chain(nodes, 0), chain(nodes, 1)};
  GPU(GraphExec_t) executable;
  CALL(GraphInstantiateWithFlags, &executable, graphs[0], 0);
  int turn = 0;
  auto update = [&] {
#ifdef __HIPCC__
    hipGraphNode_t culprit;
    hipGraphExecUpdateResult result;
    CALL(GraphExecUpdate, executable, graphs[++turn % 2], &culprit, &result);
#else
    cudaGraphExecUpdateResultInfo outcome;
    CALL(GraphExecUpdate, executable, graphs[++turn % 2], &outcome);
#endif
  };
  measure("graph update, " + size, nodes > 100, update);
  measure("graph update and launch, " + size, nodes > 100,
          [&] { update(), CALL(GraphLaunch, executable, stream); });

  measure("graph launch, " + size, nodes > 100, [&] { CALL(GraphLaunch, executable, stream); });

  GPU(GraphNode_t) node;
  size_t count = 1;
  GPU(KernelNodeParams) parameters;
  CALL(GraphGetRootNodes, graphs[0], &node, &count);
  CALL(GraphKernelNodeGetParams, node, &parameters);
  measure("set one kernel node, " + size, false,
          [&] { CALL(GraphExecKernelNodeSetParams, executable, node, &parameters); });
  CALL(GraphExecDestroy, executable), CALL(GraphDestroy, graphs[0]), CALL(GraphDestroy, graphs[1]);
}

// The time from one call to the next, by whichever thread. Each thread has a stream and a kilobyte of its
// own.
template <class Call> void measure_in_threads(const std::string& name, Call call) {
  const int calls = 1000;
  for (int count : {1, 4}) {
    std::vector<GPU(Stream_t)> streams(count);
    for (auto& own : streams) CALL(StreamCreate, &own);
    auto run = [&](int index) {
      for (int i = 0; i < calls; i++) call(streams[index], device + 1024 * index, i);
      CALL(StreamSynchronize, streams[index]);
    };
    auto run_all = [&] {
      std::vector<std::thread> threads;
      for (int index = 0; index < count; index++) threads.emplace_back(run, index);
      for (auto& thread : threads) thread.join();
    };
    row(name + (count > 1 ? ", 4 threads (us)" : ", 1 thread (us)"),
        each(1, run_all, [] {}, 3) / (count * calls));
    for (auto own : streams) CALL(StreamDestroy, own);
  }
}

static void threads() {
  measure_in_threads("launch with a new argument",
                     [](auto own, char* word, int turn) { store<<<1, 1, 0, own>>>((int*)word, turn); });
  measure_in_threads("8-byte copy and wait", [](auto own, char* word, int) {
    long result;
    CALL(MemcpyAsync, &result, word, sizeof result, to_host, own), CALL(StreamSynchronize, own);
  });
  measure_in_threads("async malloc + free", [](auto own, char*, int) {
    void* block;
    CALL(MallocAsync, &block, 4096, own), CALL(FreeAsync, block, own);
  });
}

int main() {
  std::vector<char> host(room);
  pageable = host.data();
  CALL(StreamCreate, &stream);
  CALL(Malloc, &device, room), CALL(Malloc, &other, room), CALL(HostAlloc, (void**)&pinned, room, 0);
  copies();
  fills();
  textures(32), textures(2048);
  printing();
  events();
  graph_updates(10), graph_updates(1000);
  threads();
  CALL(GetLastError);
}
