// What makefiles do: objects, a shared library, C beside C++, OpenMP, response files and AMD's flags.
// BUILD: hipcc -c -g -O0 -DNAME=first -DVALUE=1 ${SRC}/parts/unit.cpp -o "first unit.o" --offload-compress
// BUILD: env HIPCC_COMPILE_FLAGS_APPEND=-DVALUE=2 hipcc -shared -fPIC -DNAME=second ${SRC}/parts/unit.cpp -o libsecond.so
// FLAGS: "first unit.o" -L. -lsecond ${SRC}/parts/plain.c @${SRC}/parts/flags.rsp -fopenmp -ffast-math
// FLAGS: --offload-arch=gfx90a -munsafe-fp-atomics -mllvm -amdgpu-early-inline-all=true --hip-link
// FLAGS: -march=x86-64-v2 -fstack-protector-strong -fcf-protection -fvisibility=hidden -Xarch_device -DSIDE=7
// DEVICES: once
#include "parts/result.h"

#ifdef _OPENMP
#include <omp.h>
#endif

int first();
int second();
extern "C" int count_devices(void);

static __global__ void report(int* out) {
#ifdef __HIP_DEVICE_COMPILE__
  *out = SIDE;
#elif defined(SIDE) || !defined(FROM_RESPONSE_FILE)
#error the host pass has the wrong flags
#endif
}

int main() {
  CHECK_EQ(first(), 101);
  CHECK_EQ(second(), 202);
  CHECK_EQ(result_of(report), 7);
  CHECK(count_devices() > 0);
  CHECK_EQ(strcmp(GREETING, "two words"), 0);
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads += omp_get_num_threads();
  CHECK_EQ(threads, 9);
}
