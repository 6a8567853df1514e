// A kernel's address fits an ordinary function pointer, in both passes over the source.
#include "parts/outputs.h"

template <int amount> __global__ void add(int* total) { *total += amount; }

template <class... Arguments> void launch(void (*kernel)(Arguments...), Arguments... arguments) {
  kernel<<<1, 1>>>(arguments...);
}

void (*const kernels[])(int*) = {add<1>, add<20>};

int main() {
  Outputs<int> total(1);
  for (auto kernel : kernels) launch(kernel, total.data);
  CHECK_EQ(total.read()[0], 21);
}
