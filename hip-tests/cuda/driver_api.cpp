// The driver API and NVRTC, from a program that another compiler builds.
// DEVICES: once
// NEEDS: compiler
// BUILD: nvcc -ptx ${SRC}/parts/scale.cu
// COMPILER: g++
// FLAGS: -I${TEST_ROOT}/cuda/include -L${TEST_ROOT}/cuda/lib64 -lcuda -lnvrtc -pthread
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

#include <fstream>
#include <string.h>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

static CUcontext current() {
  CUcontext context;
  CHECK_HIP(cuCtxGetCurrent(&context));
  return context;
}

static void errors() {
  const char* text;
  CHECK_HIP(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text));
  CHECK(!strcmp(text, "CUDA_ERROR_OUT_OF_MEMORY"));
  CHECK_HIP(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  CHECK(!strcmp(text, "out of memory"));
  CHECK_ERROR(cuGetErrorName(CUresult(11), &text), CUDA_ERROR_INVALID_VALUE);
  CHECK(!text);
  CHECK(!strcmp(nvrtcGetErrorString(NVRTC_ERROR_COMPILATION), "NVRTC_ERROR_COMPILATION"));
}

static void contexts() {
  CHECK(!current());
  CUcontext first, second, popped;
  CHECK_HIP(cuCtxCreate(&first, nullptr, CU_CTX_SCHED_YIELD, 0));
  CHECK_HIP(cuCtxCreate(&second, nullptr, 0, 0));
  CHECK(first != second && current() == second);
  std::thread([&] {
    CHECK(!current());
    CHECK_HIP(cuCtxSetCurrent(first));
    unsigned flags;
    CHECK_HIP(cuCtxGetFlags(&flags));
    CHECK_EQ(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_YIELD);
  }).join();
  CHECK_HIP(cuCtxPopCurrent(&popped));
  CHECK(popped == second && current() == first);

  CUdeviceptr memory;
  CUmemorytype type;
  CHECK_HIP(cuMemAlloc(&memory, 16));
  CHECK_HIP(cuCtxDestroy(second));
  CHECK_HIP(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
  CHECK_HIP(cuCtxDestroy(first));
  CHECK(!current());
  CHECK_ERROR(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);

  CHECK_HIP(cuDevicePrimaryCtxRetain(&first, 0));
  CHECK_HIP(cuCtxSetCurrent(first));
  CHECK_ERROR(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory),
              CUDA_ERROR_INVALID_VALUE);
}

static void memory(CUdeviceptr numbers) {
  CUdeviceptr none;
  CHECK_ERROR(cuMemAlloc(&none, 0), CUDA_ERROR_INVALID_VALUE);
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT};
  unsigned type;
  CUcontext owner;
  void* places[] = {&type, &owner};
  CHECK_HIP(cuPointerGetAttributes(2, wanted, places, numbers + 4));
  CHECK(type == CU_MEMORYTYPE_DEVICE && owner == current());
  CHECK_HIP(cuPointerGetAttributes(2, wanted, places, (CUdeviceptr)&type));
  CHECK(type == 0 && !owner);

  int values[] = {1, 2, 3, 4}, back[4] = {};
  CUarray array;
  const CUDA_ARRAY_DESCRIPTOR shape = {2, 2, CU_AD_FORMAT_SIGNED_INT32, 1};
  CHECK_HIP(cuArrayCreate(&array, &shape));
  CUDA_MEMCPY2D in = {}, out = {};
  in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = values, in.srcPitch = 8;
  in.dstMemoryType = out.srcMemoryType = CU_MEMORYTYPE_ARRAY, in.dstArray = out.srcArray = array;
  out.dstMemoryType = CU_MEMORYTYPE_DEVICE, out.dstDevice = numbers, out.dstPitch = 8;
  in.WidthInBytes = out.WidthInBytes = 8, in.Height = out.Height = 2;
  CHECK_HIP(cuMemcpy2D(&in));
  CHECK_HIP(cuMemcpy2DUnaligned(&out));
  CHECK_HIP(cuMemcpyDtoH(back, numbers, sizeof back));
  CHECK(!memcmp(values, back, sizeof back));
}

static void look_up() {
  PFN_cuDeviceGetCount_v2000 count_devices;
  CUdriverProcAddressQueryResult found;
  int count = 0;
  CHECK_HIP(cuGetProcAddress("cuDeviceGetCount", (void**)&count_devices, 12000, 0, &found));
  CHECK_HIP(count_devices(&count));
  CHECK(count > 0 && found == CU_GET_PROC_ADDRESS_SUCCESS);
  void* function;
  CHECK_HIP(cuGetProcAddress("cuNothing", &function, 12000, 0, &found));
  CHECK(!function && found == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  CHECK_HIP(cuGetProcAddress("cuMemAllocAsync", &function, 11000, 0, &found));
  CHECK(!function && found == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

// Returns the program's PTX, as a string keeps it.
static std::string compile(const char* source, std::vector<const char*> options,
                           std::string* name = nullptr) {
  nvrtcProgram program;
  CHECK_HIP(nvrtcCreateProgram(&program, source, "source.cu", 0, nullptr, nullptr));
  if (name) CHECK_HIP(nvrtcAddNameExpression(program, name->c_str()));
  const nvrtcResult result = nvrtcCompileProgram(program, options.size(), options.data());
  size_t size;
  CHECK_HIP(nvrtcGetProgramLogSize(program, &size));
  std::vector<char> text(size);
  CHECK_HIP(nvrtcGetProgramLog(program, text.data()));
  if (result != NVRTC_SUCCESS) return text.data();
  CHECK_HIP(nvrtcGetPTXSize(program, &size));
  text.resize(size);
  CHECK_HIP(nvrtcGetPTX(program, text.data()));
  CHECK_EQ(strlen(text.data()) + 1, size);
  const char* lowered;
  if (name) CHECK_HIP(nvrtcGetLoweredName(program, name->c_str(), &lowered));
  if (name) *name = lowered;
  CHECK_HIP(nvrtcDestroyProgram(&program));
  return text.data();
}

// What a kernel of the code object makes of a 3.
static int result_of(const void* image, const char* name, CUdeviceptr numbers) {
  CUmodule module, holder;
  CUfunction function, listed;
  CHECK_HIP(cuModuleLoadData(&module, image));
  CHECK_HIP(cuModuleGetFunction(&function, module, name));
  CHECK_HIP(cuModuleEnumerateFunctions(&listed, 1, module));
  CHECK_HIP(cuFuncGetModule(&holder, function));
  CHECK(listed == function && holder == module);
  int grid, block, value;
  CHECK_HIP(
      cuOccupancyMaxPotentialBlockSize(&grid, &block, function, [](int n) { return size_t(n); }, 0, 64));
  CHECK(grid > 0 && block == 64);

  void* arguments[] = {&numbers};
  CHECK_HIP(cuMemsetD32(numbers, 3, 1));
  CHECK_HIP(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK_HIP(cuMemcpyDtoH(&value, numbers, sizeof value));
  CHECK_HIP(cuModuleUnload(module));
  return value;
}

static void compiling(CUdeviceptr numbers) {
  std::string name = "add<40>", built;
  const std::string ptx = compile("#ifdef __HIPCC_RTC__\n#error taken for HIP\n#endif\n"
                                  "__constant__ short table[3];\nint from_option() { return BASE; }\n"
                                  "template <int N> __global__ void add(int* x) {\n"
                                  "  *x += N + from_option() + __CUDA_ARCH__ + __CUDACC_RTC__;\n"
                                  "}",
                                  {"--gpu-architecture=compute_75", "-DBASE=1000", "-default-device"}, &name);
  CHECK_EQ(result_of(ptx.c_str(), name.c_str(), numbers), 3 + 40 + 1000 + 750 + 1);
  CHECK(ptx.find(".global .align 1 .b8 table[6];") != std::string::npos);
  CHECK(compile("__global__ void f() { missing(); }", {}).find("missing") != std::string::npos);
  CHECK(compile("\n#include <absent.h>", {})
            .find("source.cu(2): catastrophic error: cannot open source file \"absent.h\"") == 0);

  std::getline(std::ifstream("scale.ptx"), built, '\0');
  CHECK_EQ(result_of(built.c_str(), "scale", numbers), 30);

  const std::string parts[] = {
      compile("__device__ int twice(int);\nextern \"C\" __global__ void f(int* x) { *x = twice(*x); }",
              {"-rdc=true"}),
      compile("__device__ int twice(int x) { return 2 * x; }", {"--relocatable-device-code=true"}),
  };
  for (size_t count : {1, 2}) {
    char log[1000] = "unset";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log, (void*)sizeof log};
    CUlinkState linker;
    void* linked;
    size_t size;
    CHECK_HIP(cuLinkCreate(2, options, values, &linker));
    for (size_t i = 0; i < count; i++)
      CHECK_HIP(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void*)parts[i].c_str(), parts[i].size() + 1, "", 0,
                              nullptr, nullptr));
    const CUresult result = cuLinkComplete(linker, &linked, &size);
    if (count == 1)
      CHECK(result != CUDA_SUCCESS && strstr(log, "twice"));
    else
      CHECK(result == CUDA_SUCCESS && !log[0] && result_of(linked, "f", numbers) == 6);
    CHECK_HIP(cuLinkDestroy(linker));
  }
}

int main() {
  CHECK_HIP(cuInit(0));
  errors();
  contexts();
  CUdeviceptr numbers;
  CHECK_HIP(cuMemAlloc(&numbers, 16));
  memory(numbers);
  look_up();
  compiling(numbers);

  // Virtual memory outlives the last context.
  int has_virtual_memory;
  CUmemGenericAllocationHandle pages;
  const CUmemAllocationProp pinned = {
      CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
  CHECK_HIP(
      cuDeviceGetAttribute(&has_virtual_memory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0));
  if (has_virtual_memory) CHECK_HIP(cuMemCreate(&pages, 2 << 20, &pinned, 0));
  CHECK_HIP(cuDevicePrimaryCtxRelease(0));
  if (has_virtual_memory) CHECK_HIP(cuMemRelease(pages));
}
