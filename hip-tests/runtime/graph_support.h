// What the tests of graphs and of capture share.
#pragma once

#include "support.h"

inline hipGraph_t new_graph() {
  hipGraph_t graph;
  CHECK_HIP(hipGraphCreate(&graph, 0));
  return graph;
}

inline hipGraphExec_t instantiate(hipGraph_t graph, unsigned long long flags = 0) {
  hipGraphExec_t exec;
  CHECK_HIP(hipGraphInstantiateWithFlags(&exec, graph, flags));
  return exec;
}

inline size_t node_count(hipGraph_t graph) {
  size_t count;
  CHECK_HIP(hipGraphGetNodes(graph, nullptr, &count));
  return count;
}

// Launches a graph, and returns what it makes of a number that starts at zero.
inline int outcome(hipGraphExec_t exec, int* number) {
  CHECK_HIP(hipMemset(number, 0, sizeof *number));
  CHECK_HIP(hipGraphLaunch(exec, 0));
  return fetch(number);
}

inline int outcome(hipGraph_t graph, int* number) {
  hipGraphExec_t exec = instantiate(graph);
  int result = outcome(exec, number);
  CHECK_HIP(hipGraphExecDestroy(exec));
  return result;
}
