// A program linked to AMD's HIP 6 gets HIP 6's last error and structs, and the compiler from the runtime.
// NEEDS: amd-runtime
// COMPILER: cc
// FLAGS: ${TEST_AMD}/lib/libamdhip64.so -L${TEST_AMD}/lib -Wl,-rpath,${TEST_AMD}/lib
// ENV: LD_LIBRARY_PATH= LD_PRELOAD=${TEST_ROOT}/lib/libamdhip64.so.6
// DEVICES: opencl system once
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <string.h>

#include "check.h"

struct OldMemset {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};

float __gnu_h2f_ieee(unsigned short);
unsigned short __gnu_f2h_ieee(float);

static void check_last_error(void) {
  CHECK_ERROR(hipSetDevice(-7), hipErrorInvalidDevice);
  CHECK_ERROR(hipPeekAtLastError(), hipErrorInvalidDevice);
  CHECK_ERROR(hipGetLastError(), hipErrorInvalidDevice);
  CHECK_HIP(hipGetLastError());
  CHECK_ERROR(hipSetDevice(-7), hipErrorInvalidDevice);
  CHECK_HIP(hipSetDevice(0));
  CHECK_HIP(hipPeekAtLastError());
  CHECK_HIP(hipGetLastError());

  void* found;
  CHECK_HIP(hipGetProcAddress("hipGetLastError", &found, 600, 0, NULL));
  CHECK_EQ(found, hipGetLastError);
}

static hipFunction_t compile_increment(void) {
  static char code[1 << 16];
  const char* source = "extern \"C\" __global__ void increment(uint32_t* word) { ++*word; }";
  hiprtcProgram program;
  size_t size;
  CHECK_HIP(hiprtcCreateProgram(&program, source, NULL, 0, NULL, NULL));
  CHECK_HIP(hiprtcCompileProgram(program, 0, NULL));
  CHECK_HIP(hiprtcGetCodeSize(program, &size));
  CHECK(size <= sizeof code);
  CHECK_HIP(hiprtcGetCode(program, code));
  hipModule_t module;
  hipFunction_t function;
  CHECK_HIP(hipModuleLoadData(&module, code));
  CHECK_HIP(hipModuleGetFunction(&function, module, "increment"));
  return function;
}

static void check_graph(void) {
  unsigned *device, words[2];
  hipCtx_t context;
  hipGraph_t graph;
  hipGraphNode_t fill, increment;
  CHECK_HIP(hipMalloc((void**)&device, sizeof words));
  CHECK_HIP(hipCtxCreate(&context, 0, 0));
  CHECK_HIP(hipGraphCreate(&graph, 0));
  struct OldMemset old = {.dst = device, .value = 40, .elementSize = 4, .width = 2, .height = 1};
  CHECK_HIP(hipDrvGraphAddMemsetNode(&fill, graph, NULL, 0, (void*)&old, context));
  void* arguments[] = {&device};
  hipKernelNodeParams launch = {
      .func = compile_increment(), .gridDim = {1, 1, 1}, .blockDim = {1, 1, 1}, .kernelParams = arguments};
  CHECK_HIP(hipGraphAddKernelNode(&increment, graph, &fill, 1, &launch));

  int value[16] = {1};
  CHECK_HIP(hipGraphKernelNodeSetAttribute(increment, hipKernelNodeAttributeCooperative, (void*)value));
  memset(value, -1, sizeof value);
  CHECK_HIP(hipGraphKernelNodeGetAttribute(increment, hipKernelNodeAttributeCooperative, (void*)value));
  CHECK(value[0] == 1 && value[8] == -1 && value[15] == -1);

  hipGraphExec_t ready;
  CHECK_HIP(hipGraphInstantiate(&ready, graph, NULL, NULL, 0));
  for (; old.value <= 41; ++old.value) {
    if (old.value == 41) CHECK_HIP(hipDrvGraphExecMemsetNodeSetParams(ready, fill, (void*)&old, context));
    CHECK_HIP(hipGraphLaunch(ready, 0));
    CHECK_HIP(hipMemcpy(words, device, sizeof words, hipMemcpyDeviceToHost));
    CHECK(words[0] == old.value + 1 && words[1] == old.value);
  }
}

int main(void) {
  check_last_error();
  check_graph();
  CHECK(__gnu_f2h_ieee(1.5f) == 0x3e00 && __gnu_h2f_ieee(0xc100) == -2.5f);
}
