// Code objects that the program loads: from a file and from memory, sound and damaged.
// BUILD: hipcc --genco ${SRC}/parts/module.hip -o module.co
// STDERR-HAS: rosehip: not a code object
#include "graph_support.h"
#include <cstring>
#include <fstream>
#include <iterator>
#include <sys/mman.h>

decltype(hipExtModuleLaunchKernel) mangled_ext_launch __asm__(
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j");
decltype(hipHccModuleLaunchKernel) mangled_hcc_launch __asm__(
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_");

static int* sum;
static char first = 2;
static short second = 5;
static void* list[] = {&first, &sum, &second};

static void expect_threads(int threads, int scale = 3) {
  CHECK_EQ(fetch(sum), threads * scale * 7);
  CHECK_HIP(hipMemset(sum, 0, 4));
}

static hipFunction_t function_of(hipModule_t module) {
  hipFunction_t function;
  CHECK_HIP(hipModuleGetFunction(&function, module, "scaled_sum"));
  return function;
}

static void launches(hipFunction_t function) {
  struct {
    char first;
    int* sum;
    short second;
  } packed = {first, sum, second};
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  CHECK_HIP(hipModuleLaunchKernel(function, 2, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  CHECK_HIP(hipModuleLaunchKernel(function, 3, 1, 1, 4, 1, 1, 0, 0, nullptr, extra));
  expect_threads(20);
  CHECK_HIP(hipExtModuleLaunchKernel(function, 12, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  CHECK_HIP(hipHccModuleLaunchKernel(function, 4, 1, 1, 64, 1, 1, 0, 0, list, nullptr));
  expect_threads(16);
  // Programs for ROCm may also have these two under their C++ names.
  CHECK_HIP(mangled_ext_launch(function, 4, 1, 1, 4, 1, 1, 0, 0, list, nullptr, 0, 0, 0));
  CHECK_HIP(mangled_hcc_launch(function, 8, 1, 1, 4, 1, 1, 0, 0, list, nullptr, 0, 0));
  expect_threads(12);
  HIP_LAUNCH_CONFIG config = {2, 1, 1, 4, 1, 1, 0, 0, nullptr, 0};
  CHECK_HIP(hipDrvLaunchKernelEx(&config, function, nullptr, extra));
  CHECK_HIP(hipModuleLaunchCooperativeKernel(function, 1, 1, 1, 4, 1, 1, 0, 0, list));
  hipFunctionLaunchParams only = {function, 1, 1, 1, 1, 2, 3, 0, 0, list};
  CHECK_HIP(hipModuleLaunchCooperativeKernelMultiDevice(&only, 1, 0));
  expect_threads(18);
  CHECK_ERROR(hipModuleLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, 0, list, nullptr), hipErrorInvalidValue);
  CHECK_ERROR(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, list, extra), hipErrorInvalidValue);
  size = 8;
  CHECK_ERROR(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra), hipErrorInvalidValue);
}

static void queries(hipModule_t module, hipFunction_t function) {
  unsigned count;
  int value, grid, threads;
  CHECK_EQ(function_of(module), function);
  CHECK_HIP(hipModuleGetFunctionCount(&count, module));
  CHECK_EQ(count, 2);
  CHECK(!strcmp(hipKernelNameRef(function), "scaled_sum"));
  CHECK_HIP(hipFuncGetAttribute(&value, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
  CHECK_EQ(value, 0);
  CHECK_HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, 64, 0));
  CHECK_HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&grid, function, 64, 0, 0));
  CHECK(value > 0 && grid == value);
  CHECK_ERROR(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&value, function, 64, 0, 9),
              hipErrorInvalidValue);
  CHECK_HIP(hipModuleOccupancyMaxPotentialBlockSize(&grid, &threads, function, 0, 64));
  CHECK_HIP(hipModuleOccupancyMaxPotentialBlockSizeWithFlags(&value, &threads, function, 0, 64, 0));
  CHECK(threads == 64 && grid == value);
  CHECK_ERROR(hipModuleGetFunction(&function, module, "missing"), hipErrorNotFound);
  size_t bytes;
  CHECK_ERROR(hipModuleGetGlobal(nullptr, &bytes, module, "missing"), hipErrorNotFound);
  CHECK_ERROR(hipModuleGetGlobal(nullptr, nullptr, module, "scale"), hipErrorInvalidValue);
}

// Each load has its own variables, and needs the image no longer.
static void from_memory(std::vector<char> image, hipFunction_t other) {
  hipModule_t modules[3];
  CHECK_HIP(hipModuleLoadData(&modules[0], image.data()));
  CHECK_HIP(hipModuleLoadDataEx(&modules[1], image.data(), 0, nullptr, nullptr));
  CHECK_HIP(hipModuleLoadFatBinary(&modules[2], image.data()));
  std::fill(image.begin(), image.end(), 0);
  int *scale, *count, ten = 10;
  size_t size;
  CHECK_HIP(hipModuleGetGlobal((void**)&scale, &size, modules[0], "scale"));
  CHECK_EQ(size, 4);
  CHECK_HIP(hipMemcpyHtoD(scale, &ten, 4));
  hipFunction_t function = function_of(modules[0]);
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  expect_threads(4, 10);
  CHECK_HIP(hipModuleGetGlobal((void**)&count, &size, modules[0], "launches"));
  CHECK(size == 4 && fetch(count) == 11);
  CHECK_HIP(hipModuleLaunchKernel(other, 1, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  expect_threads(4);

  // A launch that is still queued outlives its module.
  Gate gate(0);
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  for (hipModule_t module : modules) CHECK_HIP(hipModuleUnload(module));
  gate.open();
  expect_threads(4, 10);
  CHECK_ERROR(hipModuleUnload(modules[0]), hipErrorNotFound);
  CHECK_ERROR(hipModuleLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, 0, list, nullptr), hipErrorInvalidHandle);
}

// A queued launch keeps its variables when the module and the graph are both gone.
static void outlives_its_graph(const std::vector<char>& image) {
  hipModule_t module;
  CHECK_HIP(hipModuleLoadData(&module, image.data()));
  hipKernelNodeParams parameters = {4, nullptr, function_of(module), 1, list, 0};
  hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  CHECK_HIP(hipGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  hipGraphExec_t exec = instantiate(graph);
  CHECK_HIP(hipGraphDestroy(graph));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_HIP(hipModuleUnload(module));
  hipStream_t apart = new_stream(hipStreamNonBlocking);
  Gate gate(0);
  CHECK_HIP(hipGraphLaunch(exec, 0));
  CHECK_HIP(hipGraphExecDestroy(exec));
  void* fresh;
  CHECK_HIP(hipMalloc(&fresh, 256));
  CHECK_HIP(hipMemsetAsync(fresh, 0, 256, apart));
  CHECK_HIP(hipStreamSynchronize(apart));
  gate.open();
  expect_threads(4);
}

static void libraries(const std::vector<char>& image) {
  hipLibrary_t library, from_file;
  CHECK_HIP(hipLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK_HIP(hipLibraryLoadFromFile(&from_file, "module.co", nullptr, nullptr, 0, nullptr, nullptr, 0));
  unsigned count;
  CHECK_HIP(hipLibraryGetKernelCount(&count, from_file));
  CHECK_EQ(count, 2);
  hipKernel_t kernel;
  hipFunction_t function;
  const char* name;
  int* scale;
  CHECK_HIP(hipLibraryGetKernel(&kernel, library, "scaled_sum"));
  CHECK_HIP(hipKernelGetName(&name, kernel));
  CHECK(!strcmp(name, "scaled_sum"));
  CHECK_HIP(hipLibraryGetGlobal((void**)&scale, nullptr, library, "scale"));
  CHECK_EQ(fetch(scale), 3);
  CHECK_HIP(hipKernelGetFunction(&function, kernel));
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, 0, list, nullptr));
  expect_threads(4);
  CHECK_HIP(hipLibraryUnload(library));
  CHECK_ERROR(hipLibraryUnload(library), hipErrorInvalidValue);
}

static void damaged(const std::vector<char>& image) {
  hipModule_t module;
  CHECK_ERROR(hipModuleLoad(&module, "missing.co"), hipErrorFileNotFound);
  CHECK_ERROR(hipModuleLoad(&module, "."), hipErrorInvalidImage);
  std::ofstream("empty.co");
  CHECK_ERROR(hipModuleLoad(&module, "empty.co"), hipErrorInvalidImage);
  CHECK_ERROR(hipModuleLoadData(&module, "some text"), hipErrorInvalidImage);
  CHECK_ERROR(hipModuleLoadData(&module, nullptr), hipErrorInvalidValue);
  // An image that was cut short, at the very end of readable memory.
  char* pages = (char*)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!mprotect(pages + 4096, 4096, PROT_NONE));
  for (size_t size : {3, 30, 100, 300}) {
    memcpy(pages + 4096 - size, image.data(), size);
    CHECK_ERROR(hipModuleLoadData(&module, pages + 4096 - size), hipErrorInvalidImage);
  }
}

int main() {
  sum = new_zeroed<int>();
  std::ifstream file("module.co", std::ios::binary);
  std::vector<char> image(std::istreambuf_iterator<char>(file), {});
  damaged(image);
  hipModule_t module;
  CHECK_HIP(hipModuleLoad(&module, "module.co"));
  hipFunction_t function = function_of(module);
  launches(function);
  queries(module, function);
  from_memory(image, function);
  outlives_its_graph(image);
  libraries(image);

  int digit = 4;
  void* arguments[] = {&sum, &digit};
  CHECK_HIP(hipGetFuncBySymbol(&function, (const void*)append_digit<int>));
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  CHECK_EQ(fetch(sum), 4);
}
