// A CMake CUDA target that names no library finds the runtime, whatever punctuation the tree's path has.
// BUILD: cmake -P ${SRC}/cmake_cuda/odd_path.cmake ${TEST_ROOT}
// COMPILER: c++
// NEEDS: compiler
// DEVICES: once
// ENV: ROSEHIP_BACKEND=cpu
#include "check.h"
#include <sys/wait.h>

int main() {
  unsetenv("LD_LIBRARY_PATH");
  const int status = system("project/plain");
  CHECK_EQ(WEXITSTATUS(status), 42);
}
