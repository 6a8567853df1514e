// What one item costs among 1,000 and among 100,000: finding an allocation, and a graph's node.
#include <array>
#include <random>

#include "gpu.h"
#include "measure.h"

__global__ void store(long* out) { *out = 42; }

static GPU(Stream_t) stream;
static long* word;

constexpr int few = 1000, many = 100000;

static void wait() { CALL(StreamSynchronize, stream); }

static void launches(int count) {
  while (count--) store<<<1, 1, 0, stream>>>(word);
}

static void rows(const std::string& name, double among_few, double among_many) {
  row(name + ", of 1,000 (ns)", among_few * 1e3);
  row(name + ", of 100,000 (ns)", among_many * 1e3);
  row(name + ", growth (x)", among_many / among_few);
}

// Asks about an address inside each allocation, in the order in which they were made or in a random one.
static std::array<double, 2> lookups(int count) {
  std::vector<char*> blocks(count);
  for (char*& block : blocks) CALL(Malloc, &block, 256);
#ifdef __HIPCC__
  hipPointerAttribute_t attributes;
#else
  cudaPointerAttributes attributes;
#endif
  auto all = [&] {
    for (char* block : blocks) CALL(PointerGetAttributes, &attributes, block + 100);
  };
  double in_order = each(many / count, all) / count;
  std::shuffle(blocks.begin(), blocks.end(), std::mt19937());
  double at_random = each(many / count, all) / count;
  for (char* block : blocks) CALL(Free, block);
  return {in_order, at_random};
}

using Node = GPU(GraphNode_t);
using Graph = GPU(Graph_t);

static Graph new_graph() {
  Graph graph;
  CALL(GraphCreate, &graph, 0);
  return graph;
}

static Node add(Graph graph, const Node* after, size_t count) {
  void* arguments[] = {&word};
  GPU(KernelNodeParams) parameters = {};
  parameters.func = (void*)store;
  parameters.gridDim = parameters.blockDim = 1;
  parameters.kernelParams = arguments;
  Node node;
  CALL(GraphAddKernelNode, &node, graph, after, count, &parameters);
  return node;
}

static Graph chain(int nodes) {
  Graph graph = new_graph();
  Node last = nullptr;
  for (int node = 0; node < nodes; node++) last = add(graph, &last, node > 0);
  return graph;
}

// Each node comes before the one that was made before it.
static Graph reversed_chain(int nodes) {
  Graph graph = new_graph();
  Node first = add(graph, nullptr, 0);
  for (int node = 1; node < nodes; node++) {
    Node earlier = add(graph, nullptr, 0);
    CALL(GraphAddDependencies, graph, &earlier, &first, 1);
    first = earlier;
  }
  return graph;
}

// One node, then many side by side, then one after them all.
static Graph wide(int nodes) {
  Graph graph = new_graph();
  Node root = add(graph, nullptr, 0);
  std::vector<Node> branches(nodes - 2);
  for (Node& branch : branches) branch = add(graph, &root, 1);
  add(graph, branches.data(), branches.size());
  return graph;
}

static Graph captured(int nodes) {
  Graph graph;
  CALL(StreamBeginCapture, stream, GPU(StreamCaptureModeGlobal));
  launches(nodes);
  CALL(StreamEndCapture, stream, &graph);
  return graph;
}

// The time for a node to be built, instantiated and launched, each for the first time, and for a plain
// launch.
static std::array<double, 4> life(Graph (*build)(int), int nodes) {
  Graph graph;
  GPU(GraphExec_t) executable;
  std::array<double, 4> times = {
      microseconds([&] { graph = build(nodes); }) / nodes,
      microseconds([&] { CALL(GraphInstantiateWithFlags, &executable, graph, 0); }) / nodes,
      microseconds([&] { CALL(GraphLaunch, executable, stream), wait(); }) / nodes,
      microseconds([&] { launches(nodes), wait(); }) / nodes};
  CALL(GraphExecDestroy, executable);
  CALL(GraphDestroy, graph);
  return times;
}

// The two sizes take turns, and each figure is the median of its turns.
static void graphs(const std::string& shape, Graph (*build)(int)) {
  std::vector<double> times[2][4];
  for (int turn = 0; turn < 50; turn++) {
    const bool large = turn % 10 == 9;
    auto phases = life(build, large ? many : few);
    for (int phase = 0; phase < 4; phase++) times[large][phase].push_back(phases[phase]);
  }
  const char* names[] = {": build a node", ": instantiate a node", ": launch a node",
                         ": launch without a graph"};
  for (int phase = 0; phase < 4; phase++)
    rows(shape + names[phase], median(times[0][phase]), median(times[1][phase]));
}

int main() {
  CALL(StreamCreate, &stream);
  CALL(Malloc, &word, sizeof *word);
  const auto among_few = lookups(few), among_many = lookups(many);
  rows("find an allocation in order", among_few[0], among_many[0]);
  rows("find an allocation at random", among_few[1], among_many[1]);
  graphs("chain", chain);
  graphs("reversed chain", reversed_chain);
  graphs("wide", wide);
  graphs("capture", captured);
  CALL(GetLastError);
}
