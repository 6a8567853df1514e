__device__ int twice(int value);

__global__ void store_twice(int* out, int value) { *out = twice(value); }

void launch(int* out, int value) { store_twice<<<1, 1>>>(out, value); }
