// CMake's CUDA language and CUDAToolkit package. Its programs find the runtime with no variable set.
// BUILD: cmake -S ${SRC}/cmake_cuda -B project -DCMAKE_BUILD_TYPE=Release
// BUILD: cmake --build project
// COMPILER: c++
// NEEDS: compiler
// DEVICES: once
// ENV: ROSEHIP_BACKEND=cpu
// INSTALLS: all
#include "check.h"
#include <initializer_list>
#include <sys/wait.h>

int main() {
  unsetenv("LD_LIBRARY_PATH");
  for (const char* program : {"project/mixed", "project/host_only", "project/plain"}) {
    int status = system(program);
    CHECK_EQ(WEXITSTATUS(status), 42);
  }
}
