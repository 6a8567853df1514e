// -fgpu-rdc across objects, an archive and a shared library, with no flag on the last links.
// BUILD: hipcc -fgpu-rdc -c ${SRC}/parts/counter.hip ${SRC}/parts/twice.hip ${SRC}/parts/unused.hip
// BUILD: ar rcs libparts.a counter.o twice.o unused.o
// BUILD: hipcc -fgpu-rdc -c -O0 -DNAME=first -DVALUE=1 ${SRC}/parts/unit.cpp -o first.o
// BUILD: hipcc -dc -DNAME=second -DVALUE=2 ${SRC}/parts/unit.cpp -o second.o
// BUILD: hipcc -r first.o second.o -o both.o
// BUILD: hipcc -fgpu-rdc -c -fPIC -DNAME=third -DVALUE=3 ${SRC}/parts/unit.cpp ${SRC}/parts/triple.hip
// BUILD: hipcc -shared unit.o triple.o -o libthird.so
// FLAGS: -fgpu-rdc both.o -L . -lparts -lthird libparts.a
#include "parts/result.h"

extern __device__ int counter;
__device__ int count();
__device__ int triple(int x);
int first(), second(), third();

__global__ void report(int* out) { *out = triple(count()); }

int main() {
  CHECK_EQ(result_of(report), 41 * 6);
  int value;
  CHECK_HIP(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), sizeof value));
  CHECK_EQ(value, 41);
  CHECK_EQ(first(), 101);
  CHECK_EQ(second(), 202);
  CHECK_EQ(third(), 303);
}
