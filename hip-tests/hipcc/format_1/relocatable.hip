#include "shapes.h"

__constant__ int old_constant = 100;

__device__ Pair old_function(const int* number, const Shape& shape) {
  return shape.corner({*number + new_variable, 0.5});
}

__global__ void __launch_bounds__(64) old_kernel(int* out) {
  const Pair pair = new_function(Shape().corner({1, 2}), out);
  *out += pair.first + int(pair.second);
}
