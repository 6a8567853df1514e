#include <omp.h>

// A bit for each thread of a parallel region.
int NAME() {
  int seen = 0;
  omp_set_num_threads(3);
#pragma omp parallel reduction(| : seen)
  seen |= 1 << omp_get_thread_num();
  return seen;
}
