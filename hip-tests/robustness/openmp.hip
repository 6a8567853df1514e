// OpenMP threads share the default stream, and make the process's first call all at once.
// FLAGS: -fopenmp
// DEVICES: cpu opencl

#include "work.h"

int main() {
#pragma omp parallel for num_threads(8)
  for (int i = 0; i < 400; i++) round_trip(i);
}
