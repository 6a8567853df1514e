// A list is followed one step too far.
struct Node {
  Node* next;
  int value;
};

__global__ void second(Node* list) {
  Node* next = list->next;
  int value = next->value; // BUG: null-pointer
  list->value = value;
}

int main() {
  Node* data;
  cudaMalloc(&data, 1 * sizeof(Node));
  cudaMemset(data, 0, 1 * sizeof(Node));
  second<<<1, 1>>>(data);
  cudaFree(data);
  return 0;
}
