// NVTX's ranges reach the trace, NVML describes the devices, and no library of ours has the name of one of
// NVIDIA's.
// DEVICES: once
// FLAGS: -lnvToolsExt -lnvidia-ml -lroctx64 -lcufilt
// ENV: ROSEHIP_TRACE=${TMPDIR}/trace.json
#include <nv_decode.h>
#include <nvml.h>
#include <nvtx3/nvToolsExt.h>
#include <roctx.h>

#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "check.h"

static void ranges() {
  CHECK_EQ(nvtxRangePushA("outer \"range\""), 0);
  CHECK_EQ(nvtxRangePushW(L"wide \u00e9"), 1);
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t step = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  step.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  step.message.registered = nvtxDomainRegisterStringA(domain, "step");
  CHECK_EQ(nvtxDomainRangePushEx(domain, &step), 0);
  CHECK_EQ(nvtxRangePop(), 1);
  CHECK_EQ(nvtxRangePop(), 0);
  CHECK(nvtxRangePop() < 0);
  CHECK_EQ(nvtxDomainRangePop(domain), 0);
  nvtxMarkA("mark");
  CHECK_EQ(roctxRangePush("of ROCm"), 0);
  CHECK_EQ(roctxRangePop(), 0);
  std::thread(nvtxRangeEnd, nvtxRangeStartA("across threads")).join();
  CHECK_ERROR(cudaSetDevice(-1), cudaErrorInvalidDevice);

  std::string trace;
  std::getline(std::ifstream(getenv("ROSEHIP_TRACE")), trace, '\0');
  for (const char* text : {"outer \\\"range\\\"", "wide \u00e9", "\"step\"", "\"solver\"", "\"mark\"",
                           "across threads", "of ROCm", "cudaSetDevice", "cudaErrorInvalidDevice"})
    if (trace.find(text) == std::string::npos) CHECK_FAIL("the trace lacks %s", text);
}

static void devices() {
  unsigned count;
  CHECK_ERROR(nvmlDeviceGetCount(&count), NVML_ERROR_UNINITIALIZED);
  CHECK_HIP(nvmlInit());
  CHECK_HIP(nvmlDeviceGetCount(&count));
  nvmlDevice_t device, found;
  CHECK_ERROR(nvmlDeviceGetHandleByIndex(count, &device), NVML_ERROR_INVALID_ARGUMENT);
  CHECK_HIP(nvmlDeviceGetHandleByIndex(0, &device));

  cudaDeviceProp properties;
  char text[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
  CHECK_HIP(cudaGetDeviceProperties(&properties, 0));
  CHECK_HIP(nvmlDeviceGetName(device, text, sizeof text));
  CHECK(!strncmp(text, properties.name, sizeof text - 1));
  CHECK_ERROR(nvmlDeviceGetName(device, text, 1), NVML_ERROR_INSUFFICIENT_SIZE);
  CHECK_HIP(nvmlDeviceGetUUID(device, text, sizeof text));
  CHECK_HIP(nvmlDeviceGetHandleByUUID(text, &found));
  CHECK(found == device && strlen(text) == 40);
  nvmlPciInfo_t pci;
  CHECK_HIP(nvmlDeviceGetPciInfo(device, &pci));
  CHECK_HIP(nvmlDeviceGetHandleByPciBusId(pci.busId, &found));
  CHECK(found == device);
  nvmlMemory_t memory;
  CHECK_HIP(nvmlDeviceGetMemoryInfo(device, &memory));
  CHECK(memory.total == properties.totalGlobalMem && memory.free + memory.used == memory.total);
  CHECK_ERROR(nvmlDeviceGetPowerUsage(device, &count), NVML_ERROR_NOT_SUPPORTED);
  CHECK_HIP(nvmlShutdown());
  CHECK_ERROR(nvmlShutdown(), NVML_ERROR_UNINITIALIZED);
}

static void nothing_is_shadowed() {
  for (const auto& file : std::filesystem::recursive_directory_iterator(getenv("TEST_ROOT")))
    for (const char* soname : {"libcuda.so.", "libcudart.so.", "libnvrtc.so.", "libnvidia-ml.so."})
      CHECK(file.path().filename().string().find(soname) != 0);
  void* ours = dlopen("libamdhip64.so.7", RTLD_NOW | RTLD_NOLOAD);
  CHECK(ours && dlsym(ours, "hipInit"));
  for (const char* symbol : {"cuInit", "cudaMalloc", "nvmlInit_v2"}) CHECK(!dlsym(ours, symbol));
}

int main() {
  CHECK(!strcmp(__cu_demangle("_Z3addPi", nullptr, nullptr, nullptr), "add(int*)"));
  ranges();
  devices();
  nothing_is_shadowed();
}
