// What the old object and the new one offer each other.
#include <hip/hip_runtime.h>

struct Pair {
  int first;
  double second;
};

struct Shape {
  __device__ virtual Pair corner(Pair origin) const { return {origin.first + side, origin.second * side}; }
  int side = 3;
};

extern __constant__ int old_constant;
extern __device__ int new_variable;
__device__ Pair old_function(const int* number, const Shape& shape);
__device__ Pair new_function(Pair pair, int* number);
__global__ void old_kernel(int* out);
