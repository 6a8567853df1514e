// The runtime's own linker takes hiprtc's bitcode, from memory and from a file.
// DEVICES: once
// NEEDS: compiler
// FLAGS: -lhiprtc
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <fstream>
#include <string>

#include "check.h"

static std::string bitcode(const char* source) {
  hiprtcProgram program;
  const char* option = "-fgpu-rdc";
  size_t size;
  CHECK_HIP(hiprtcCreateProgram(&program, source, nullptr, 0, nullptr, nullptr));
  CHECK_HIP(hiprtcCompileProgram(program, 1, &option));
  CHECK_HIP(hiprtcGetBitcodeSize(program, &size));
  std::string bytes(size, 0);
  CHECK_HIP(hiprtcGetBitcode(program, bytes.data()));
  return bytes;
}

int main() {
  std::string caller =
      bitcode("__device__ int seven();\nextern \"C\" __global__ void f(int* x) { *x = seven(); }");
  const std::string file = getenv("TMPDIR") + std::string("/seven.bc");
  std::ofstream(file) << bitcode("__device__ int seven() { return 7; }");

  hipLinkState_t linker;
  void* code;
  CHECK_HIP(hipLinkCreate(0, nullptr, nullptr, &linker));
  CHECK_ERROR(hipLinkAddData(linker, hipJitInputPtx, caller.data(), caller.size(), "", 0, nullptr, nullptr),
              hipErrorInvalidImage);
  CHECK_HIP(
      hipLinkAddData(linker, hipJitInputLLVMBitcode, caller.data(), caller.size(), "", 0, nullptr, nullptr));
  CHECK_ERROR(hipLinkAddFile(linker, hipJitInputLLVMBitcode, "missing", 0, nullptr, nullptr),
              hipErrorFileNotFound);
  CHECK_HIP(hipLinkAddFile(linker, hipJitInputLLVMBitcode, file.c_str(), 0, nullptr, nullptr));
  CHECK_HIP(hipLinkComplete(linker, &code, nullptr));

  hipModule_t module;
  hipFunction_t function;
  int* result;
  CHECK_HIP(hipModuleLoadData(&module, code));
  CHECK_HIP(hipLinkDestroy(linker));
  CHECK_ERROR(hipLinkDestroy(linker), hipErrorInvalidHandle);
  CHECK_HIP(hipModuleGetFunction(&function, module, "f"));
  CHECK_HIP(hipHostMalloc(&result, sizeof *result));
  void* arguments[] = {&result};
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(*result, 7);
}
