// Compiling at run time: from source text to a code object.
#ifdef __HIPCC__
#include <hip/hiprtc.h>
#define RTC(name) hiprtc##name
#else
#include <nvrtc.h>
#define RTC(name) nvrtc##name
#endif

#include <cstdlib>

#include "measure.h"

// No cache knows a source with a new `serial`.
static std::string source(int kernels, long serial) {
  std::string text;
  for (int index = 0; index < kernels; index++)
    text += "extern \"C\" __global__ void scale" + std::to_string(index) +
            "(float* x, int n) { for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = sqrtf(x[i]) * " +
            std::to_string(serial + index) + "; }\n";
  return text;
}

static void compile(const std::string& text) {
  RTC(Program) program;
  if (RTC(CreateProgram)(&program, text.c_str(), "scale.cu", 0, nullptr, nullptr) ||
      RTC(CompileProgram)(program, 0, nullptr) || RTC(DestroyProgram)(&program)) {
    std::fprintf(stderr, "the source did not compile\n");
    std::exit(1);
  }
}

int main() {
  long serial = std::chrono::system_clock::now().time_since_epoch().count() % 1000000;
  row("compile, the first kernel (ms)", microseconds([&] { compile(source(1, serial)); }) / 1e3);
  for (int kernels : {1, 100}) {
    const std::string size = kernels > 1 ? "100 kernels" : "1 kernel";
    row("compile, " + size + " (ms)", each(1, [&] { compile(source(kernels, ++serial)); }, [] {}, 3) / 1e3);
    row("compile again, " + size + " (ms)",
        each(1, [&] { compile(source(kernels, serial)); }, [] {}, 3) / 1e3);
  }
}
