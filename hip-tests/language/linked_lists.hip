// A kernel follows a list whose head arrives in a struct, and whose values hang off its nodes.
#include "parts/outputs.h"

struct Node {
  Node* next;
  int* value;
};

struct List {
  Node* head;
  int* total;
};

__global__ void build(Node* nodes, int* values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = i + 1, nodes[i] = {i + 1 < count ? nodes + i + 1 : nullptr, values + i};
}

__global__ void sum(List list) {
  int total = 0;
  for (const Node* node = list.head; node; node = node->next) total += *node->value;
  *list.total = total;
}

// Some of the values are in shared memory, so their pointers stay generic.
__global__ void sum_with_shared(List list) {
  __shared__ int extra;
  extra = 100;
  list.head->next->value = &extra;
  int total = 0;
  for (const Node* node = list.head; node; node = node->next) total += *node->value;
  *list.total = total;
}

int main() {
  Buffer<Node> nodes(4);
  Outputs<int> values(4), total(1);
  build<<<1, 1>>>(nodes.data, values.data, 4);
  sum<<<1, 1>>>({nodes.data, total.data});
  total.expect("total", [](int) { return 10; });
  sum_with_shared<<<1, 1>>>({nodes.data, total.data});
  total.expect("total with a shared value", [](int) { return 108; });
}
