// CUDA source, built unchanged by our nvcc: the Mandelbrot set, in text.
// STDOUT-HAS: @@@@@@@@@@@@@@@@@@@@
#include <cuda_runtime.h>

#include <cstdio>

constexpr int width = 79, height = 25;

__constant__ char shades[] = " .:-=+*#%@";

__global__ void draw(char* picture) {
  int column = threadIdx.x, row = blockIdx.x;
  float2 c = make_float2(-2.1f + 2.8f * column / width, -1.2f + 2.4f * row / (height - 1));
  float2 z = c;
  int steps = 0;
  for (; steps < 36 && z.x * z.x + z.y * z.y < 4; steps++)
    z = make_float2(z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y);
  picture[row * width + column] = shades[steps / 4];
}

int main() {
  char* picture = nullptr;
  if (cudaMallocManaged(&picture, width * height) == cudaSuccess) draw<<<height, width>>>(picture);
  cudaDeviceSynchronize();
  if (cudaError_t status = cudaGetLastError()) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }
  for (int row = 0; row < height; row++) std::printf("%.*s\n", width, picture + row * width);
  cudaFree(picture);
}
