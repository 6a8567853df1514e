// Compiles and runs source through hiprtc.
#pragma once

#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <string>
#include <vector>

#include "check.h"

using Texts = std::vector<const char*>;

struct Program {
  hiprtcProgram handle;

  explicit Program(const char* source, const Texts& header_names = {}, const Texts& headers = {}) {
    CHECK_HIP(hiprtcCreateProgram(&handle, source, "dir/my kernel.hip", headers.size(), headers.data(),
                                  header_names.data()));
  }
  Program(const Program&) = delete;
  ~Program() { CHECK_HIP(hiprtcDestroyProgram(&handle)); }

  hiprtcResult compile(const Texts& options = {}) {
    return hiprtcCompileProgram(handle, options.size(), options.data());
  }

  std::string log() { return fetch(hiprtcGetProgramLogSize, hiprtcGetProgramLog); }
  std::string code() { return fetch(hiprtcGetCodeSize, hiprtcGetCode); }
  std::string bitcode() { return fetch(hiprtcGetBitcodeSize, hiprtcGetBitcode); }

  std::string symbol(const char* expression) {
    const char* name;
    CHECK_HIP(hiprtcGetLoweredName(handle, expression, &name));
    return name;
  }

private:
  template <class Size, class Get> std::string fetch(Size get_size, Get get) {
    size_t size;
    CHECK_HIP(get_size(handle, &size));
    std::string bytes(size, '?');
    CHECK_HIP(get(handle, bytes.data()));
    return bytes;
  }
};

inline bool contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// The number that one thread of a kernel leaves.
inline int result_of(const void* code, const std::string& kernel) {
  hipModule_t module;
  hipFunction_t function;
  CHECK_HIP(hipModuleLoadData(&module, code));
  CHECK_HIP(hipModuleGetFunction(&function, module, kernel.c_str()));
  int *on_device, result;
  CHECK_HIP(hipMalloc(&on_device, sizeof result));
  void* arguments[] = {&on_device};
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK_HIP(hipMemcpy(&result, on_device, sizeof result, hipMemcpyDeviceToHost));
  CHECK_HIP(hipFree(on_device));
  CHECK_HIP(hipModuleUnload(module));
  return result;
}
