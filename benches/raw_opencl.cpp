// The floor under overheads.cu: the same work straight on the OpenCL driver. It uses the first GPU, or else
// the first device. Its "first result" is the driver's start-up alone.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdlib>

#include "measure.h"

#define CALL(function, ...) require(function(__VA_ARGS__), #function)
#define MAKE(function, ...) make(function, #function, __VA_ARGS__)

static void require(cl_int status, const char* name) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s returned %d\n", name, status);
  std::exit(1);
}

template <class Function, class... Arguments>
auto make(Function function, const char* name, Arguments... arguments) {
  cl_int status;
  auto object = function(arguments..., &status);
  require(status, name);
  return object;
}

static cl_device_id find_device() {
  cl_platform_id platforms[16];
  cl_uint count;
  CALL(clGetPlatformIDs, 16, platforms, &count);
  cl_device_id device = nullptr;
  for (cl_device_type type : {cl_device_type(CL_DEVICE_TYPE_GPU), cl_device_type(CL_DEVICE_TYPE_ALL)})
    for (cl_uint i = 0; i < std::min(count, 16u); i++)
      if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) == CL_SUCCESS) return device;
  return nullptr;
}

int main(int argc, char**) {
  if (argc > 1) return 0;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  double start_up = microseconds([&] {
    device = find_device();
    context = MAKE(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    queue = MAKE(clCreateCommandQueue, context, device, 0);
  });
  row("first result, warm (ms)", start_up / 1e3);

  const char* source = "kernel void store(global long* out) { *out = 42; }";
  cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, nullptr);
  CALL(clBuildProgram, program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = MAKE(clCreateKernel, program, "store");
  cl_mem word = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof(long), nullptr);
  auto wait = [&] { CALL(clFinish, queue); };
  auto launch = [&] {
    const size_t one = 1;
    CALL(clSetKernelArg, kernel, 0, sizeof word, &word);
    CALL(clEnqueueNDRangeKernel, queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr);
  };
  launch(), wait();
  row("resident memory (MiB)", resident_mebibytes());
  row("launch, queued (us)", each(2000, launch, wait));
  row("launch and wait (us)", each(1000, [&] { launch(), wait(); }));

  std::vector<char> host(large_copy, 1);
  cl_mem large = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, large_copy, nullptr);
  auto copy = [&](auto enqueue, cl_mem buffer, size_t size) {
    CALL(enqueue, queue, buffer, CL_TRUE, 0, size, host.data(), 0, nullptr, nullptr);
  };
  row("8-byte copy to host (us)", each(1000, [&] { copy(clEnqueueReadBuffer, word, sizeof(long)); }));
  row("pageable copy to device (GB/s)",
      gigabytes_per_second([&] { copy(clEnqueueWriteBuffer, large, large_copy), wait(); }));
  row("pageable copy to host (GB/s)",
      gigabytes_per_second([&] { copy(clEnqueueReadBuffer, large, large_copy); }));

  auto record = [&] {
    cl_event event;
    CALL(clEnqueueMarkerWithWaitList, queue, 0, nullptr, &event);
    CALL(clReleaseEvent, event);
  };
  row("event record (us)", each(1000, record, wait));
  auto cycle = [&] { CALL(clReleaseCommandQueue, MAKE(clCreateCommandQueue, context, device, 0)); };
  row("stream create + destroy (us)", each(100, cycle));
}
