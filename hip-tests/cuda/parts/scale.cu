extern "C" __global__ void scale(int* number) { *number *= 10; }
