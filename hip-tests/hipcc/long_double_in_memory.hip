// COMPILE-ERROR: long_double_in_memory.hip:2:68: error: device code cannot use a `long double` that the host may see
__global__ void halve(long double* value, float* out) { *out = 2 * *value; }

int main() {}
