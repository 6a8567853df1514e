// What release 0.1 made still works. Its hipcc built the files in `format_1` from the sources beside them,
// and they are never built again: an executable, a code object, and a relocatable object that is linked with
// new code.
// BUILD: cp ${SRC}/format_1/program ${SRC}/format_1/module.co .
// FLAGS: -fgpu-rdc ${SRC}/format_1/relocatable.o
// OPT: -O0 -O3
#include "format_1/shapes.h"
#include "parts/result.h"

#include <sys/wait.h>

__device__ int new_variable = 20;

__device__ Pair new_function(Pair pair, int* number) {
  *number = old_constant;
  return {10 * pair.first, pair.second + 1};
}

__global__ void new_kernel(int* out, int number) {
  const Pair pair = old_function(&number, Shape());
  *out = pair.first + int(1000 * pair.second);
}

int main() {
  const int status = system("./program");
  CHECK_EQ(WEXITSTATUS(status), 42);

  hipModule_t module;
  hipFunction_t function;
  CHECK_HIP(hipModuleLoad(&module, "module.co"));
  CHECK_HIP(hipModuleGetFunction(&function, module, "answer"));
  int *answer, more = 2;
  CHECK_HIP(hipHostMalloc(&answer, sizeof *answer));
  void* arguments[] = {&answer, &more};
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(*answer, 42);

  CHECK_EQ(result_of(old_kernel), 100 + 40 + 7);
  CHECK_EQ(result_of(new_kernel, 4), 27 + 1500);
  hipFuncAttributes attributes;
  CHECK_HIP(hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(old_kernel)));
  CHECK_EQ(attributes.maxThreadsPerBlock, 64);
}
