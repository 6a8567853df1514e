// COMPILE-ERROR: alloca.hip:3:36: error: `alloca` and arrays of variable length are not supported
__global__ void report(int* out) {
  auto* values = static_cast<int*>(__builtin_alloca(out[0]));
  values[out[1]] = 1;
  *out = values[out[2]];
}

int main() {}
