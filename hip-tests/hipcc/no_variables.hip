// A program finds the runtime with no variable set, and the tools answer as build systems expect.
// NEEDS: compiler
// DEVICES: opencl system once
// INSTALLS: all
// RUN: LD_LIBRARY_PATH=
#include <hip/hip_runtime.h>

#include <string>

#include "check.h"

static std::string output_of(const std::string& command) {
  FILE* pipe = popen(("\"$TEST_ROOT\"/bin/" + command).c_str(), "r");
  char text[4096];
  std::string output(text, fread(text, 1, sizeof text, pipe));
  CHECK_EQ(pclose(pipe), 0);
  return output;
}

int main() {
  int version;
  CHECK_HIP(hipRuntimeGetVersion(&version));
  CHECK_EQ(version, HIP_VERSION);
  CHECK_EQ(output_of("hipcc --version").find("HIP version: 7.1.52802-"), 0);
  CHECK(output_of("hipconfig --platform") == "amd");
  CHECK(output_of("hipconfig --rocmpath") == getenv("TEST_ROOT"));
  CHECK(output_of("hipcc -x hip -E -v /dev/null 2>&1 >/dev/null | tail -n 20").find("End of search list") !=
        std::string::npos);
}
