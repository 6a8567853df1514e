// Devices, contexts, limits and errors, from C.
// COMPILER: cc
// FLAGS: -lamdhip64
#include "check.h"
#include <hip/hip_runtime_api.h>

// Programs from before HIP 6 call these names, which the header now turns into others.
hipError_t unversioned_properties(hipDeviceProp_tR0000*, int) __asm__("hipGetDeviceProperties");
hipError_t unversioned_choice(int*, const hipDeviceProp_tR0000*) __asm__("hipChooseDevice");

static int attribute(hipDeviceAttribute_t which) {
  int value = -1;
  CHECK_HIP(hipDeviceGetAttribute(&value, which, 0));
  return value;
}

static void last_error(void) {
  int value;
  CHECK_EQ(hipGetLastError(), hipSuccess);
  CHECK_ERROR(hipSetDevice(-1), hipErrorInvalidDevice);
  CHECK_HIP(hipGetDevice(&value));
  CHECK_EQ(hipExtGetLastError(), hipSuccess);
  CHECK_EQ(hipPeekAtLastError(), hipErrorInvalidDevice);
  CHECK_EQ(hipGetLastError(), hipErrorInvalidDevice);
  CHECK_EQ(hipGetLastError(), hipSuccess);

  const char* text;
  CHECK(!strcmp(hipGetErrorName(hipErrorMemoryAllocation), "hipErrorOutOfMemory"));
  CHECK(!strcmp(hipGetErrorString(hipErrorInvalidValue), "invalid argument"));
  CHECK(!strcmp(hipGetErrorString((hipError_t)-1), "unknown error"));
  CHECK_HIP(hipDrvGetErrorName(hipErrorNotReady, &text));
  CHECK(!strcmp(text, "hipErrorNotReady"));
  CHECK_HIP(hipDrvGetErrorString(hipSuccess, &text));
  CHECK(!strcmp(text, "no error"));
  CHECK_ERROR(hipDrvGetErrorName((hipError_t)-1, &text), hipErrorInvalidValue);
  CHECK_ERROR(hipDestroyExternalMemory(NULL), hipErrorNotSupported);
}

static void description(void) {
  int count, value, major, minor;
  CHECK_HIP(hipInit(0));
  CHECK_HIP(hipProfilerStart());
  CHECK_HIP(hipProfilerStop());
  CHECK_ERROR(hipInit(1), hipErrorInvalidValue);
  CHECK_HIP(hipGetDeviceCount(&count));
  CHECK_ERROR(hipGetDeviceCount(NULL), hipErrorInvalidValue);
  CHECK_HIP(hipRuntimeGetVersion(&value));
  CHECK_EQ(value, HIP_VERSION);
  CHECK_HIP(hipDriverGetVersion(&value));
  CHECK_EQ(value, HIP_VERSION);
  CHECK_HIP(hipDeviceGet(&value, 0));
  CHECK_EQ(value, 0);
  CHECK_ERROR(hipDeviceGet(&value, count), hipErrorInvalidDevice);
  CHECK_HIP(hipSetValidDevices(&value, 1));
  CHECK_ERROR(hipSetValidDevices(&count, 1), hipErrorInvalidDevice);

  hipDeviceProp_t device;
  CHECK_HIP(hipGetDeviceProperties(&device, 0));
  CHECK_ERROR(hipGetDevicePropertiesR0600(&device, count), hipErrorInvalidDevice);
  CHECK_EQ(device.warpSize, 32);
  CHECK(device.maxThreadsPerBlock >= 256 && device.maxThreadsPerBlock <= 1024);
  CHECK(device.arch.hasWarpShuffle && !device.arch.hasDynamicParallelism);
  CHECK_EQ(attribute(hipDeviceAttributeMaxThreadsPerBlock), device.maxThreadsPerBlock);
  CHECK_EQ(attribute(hipDeviceAttributeMultiprocessorCount), device.multiProcessorCount);
  CHECK_EQ(attribute(hipDeviceAttributeMaxSharedMemoryPerBlock), device.sharedMemPerBlock);
  CHECK_EQ(attribute(hipDeviceAttributeMaxGridDimY), device.maxGridSize[1]);
  CHECK_ERROR(hipDeviceGetAttribute(&value, (hipDeviceAttribute_t)-1, 0), hipErrorInvalidValue);
  CHECK_HIP(hipDeviceComputeCapability(&major, &minor, 0));
  CHECK(major == device.major && minor == device.minor);
  CHECK_HIP(hipChooseDeviceR0600(&value, &device));
  CHECK_EQ(value, 0);

  hipDeviceProp_tR0000 old;
  CHECK_HIP(hipGetDevicePropertiesR0000(&old, 0));
  CHECK(!strcmp(old.name, device.name) && old.warpSize == 32 && old.totalGlobalMem == device.totalGlobalMem);
  CHECK_HIP(hipChooseDeviceR0000(&value, &old));
  memset(&old, 0, sizeof old);
  value = -1;
  CHECK_HIP(unversioned_properties(&old, 0));
  CHECK_HIP(unversioned_choice(&value, &old));
  CHECK(!strcmp(old.name, device.name) && value == 0);

  char text[32] = "####";
  CHECK_HIP(hipDeviceGetName(text, 3, 0));
  CHECK(!strncmp(text, device.name, 2) && text[2] == 0 && text[3] == '#');
  CHECK_ERROR(hipDeviceGetName(text, 0, 0), hipErrorInvalidValue);
  CHECK_HIP(hipDeviceGetPCIBusId(text, sizeof text, 0));
  CHECK_HIP(hipDeviceGetByPCIBusId(&value, text));
  CHECK_EQ(value, 0);
  CHECK_ERROR(hipDeviceGetByPCIBusId(&value, "no such bus"), hipErrorInvalidValue);
  hipUUID uuid;
  CHECK_HIP(hipDeviceGetUuid(&uuid, 0));
  CHECK(!memcmp(&uuid, &device.uuid, sizeof uuid));
  size_t bytes;
  CHECK_HIP(hipDeviceTotalMem(&bytes, 0));
  CHECK_EQ(bytes, device.totalGlobalMem);
}

static void settings(void) {
  unsigned flags;
  CHECK_HIP(hipSetDeviceFlags(hipDeviceScheduleYield | hipDeviceMapHost));
  CHECK_HIP(hipGetDeviceFlags(&flags));
  CHECK_EQ(flags, hipDeviceScheduleYield);
  CHECK_ERROR(hipSetDeviceFlags(3), hipErrorInvalidValue);

  hipFuncCache_t cache;
  hipSharedMemConfig banks;
  CHECK_HIP(hipDeviceSetCacheConfig(hipFuncCachePreferL1));
  CHECK_HIP(hipDeviceGetCacheConfig(&cache));
  CHECK_EQ(cache, hipFuncCachePreferL1);
  CHECK_HIP(hipCtxSetCacheConfig(hipFuncCachePreferShared));
  CHECK_HIP(hipCtxGetCacheConfig(&cache));
  CHECK_EQ(cache, hipFuncCachePreferShared);
  CHECK_ERROR(hipDeviceSetSharedMemConfig((hipSharedMemConfig)9), hipErrorInvalidValue);
  CHECK_HIP(hipDeviceSetSharedMemConfig(hipSharedMemBankSizeDefault));
  CHECK_HIP(hipCtxSetSharedMemConfig(hipSharedMemBankSizeFourByte));
  CHECK_HIP(hipDeviceGetSharedMemConfig(&banks));
  CHECK_HIP(hipCtxGetSharedMemConfig(&banks));
  CHECK_EQ(banks, hipSharedMemBankSizeFourByte);

  const hipLimit_t limits[] = {hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize};
  size_t initial[3], value;
  for (int i = 0; i < 3; i++) {
    CHECK_HIP(hipDeviceGetLimit(&initial[i], limits[i]));
    CHECK_HIP(hipDeviceSetLimit(limits[i], 2 * initial[i]));
    CHECK_ERROR(hipDeviceSetLimit(limits[i], (size_t)-1), hipErrorInvalidValue);
    CHECK_HIP(hipDeviceGetLimit(&value, limits[i]));
    CHECK_EQ(value, 2 * initial[i]);
  }
  CHECK_ERROR(hipDeviceGetLimit(&value, (hipLimit_t)99), hipErrorUnsupportedLimit);
  CHECK_HIP(hipDeviceReset());
  CHECK_HIP(hipDeviceGetLimit(&value, limits[2]));
  CHECK_EQ(value, initial[2]);
}

static void contexts(void) {
  hipCtx_t primary, made, current;
  unsigned flags;
  int value;
  CHECK_HIP(hipDevicePrimaryCtxReset(0));
  CHECK_HIP(hipDevicePrimaryCtxSetFlags(0, hipDeviceScheduleSpin));
  CHECK_HIP(hipDevicePrimaryCtxGetState(0, &flags, &value));
  CHECK(flags == hipDeviceScheduleSpin && !value);
  CHECK_HIP(hipDevicePrimaryCtxRetain(&primary, 0));
  CHECK_HIP(hipDevicePrimaryCtxGetState(0, &flags, &value));
  CHECK(value);
  CHECK_HIP(hipCtxCreate(&made, hipDeviceScheduleYield | hipDeviceMapHost, 0));
  CHECK_HIP(hipCtxGetFlags(&flags));
  CHECK_EQ(flags, hipDeviceScheduleYield | hipDeviceMapHost);
  CHECK_HIP(hipCtxPopCurrent(&current));
  CHECK_EQ(current, made);
  CHECK_ERROR(hipCtxPopCurrent(&current), hipErrorInvalidContext);
  CHECK_HIP(hipCtxPushCurrent(made));
  CHECK_HIP(hipCtxSetCurrent(primary));
  CHECK_HIP(hipCtxGetCurrent(&current));
  CHECK_EQ(current, primary);
  CHECK_HIP(hipCtxGetDevice(&value));
  CHECK_EQ(value, 0);
  CHECK_HIP(hipCtxGetApiVersion(current, &flags));
  CHECK_EQ(flags, HIP_VERSION);
  CHECK_HIP(hipCtxSynchronize());
  CHECK_ERROR(hipCtxSetCurrent((hipCtx_t)&value), hipErrorInvalidContext);
  CHECK_HIP(hipCtxDestroy(made));
  CHECK_HIP(hipDevicePrimaryCtxRelease(0));
}

static void entry_points(void) {
  CHECK(strcmp(hipApiName(0), "unknown") == 0);
  void* found;
  hipDriverProcAddressQueryResult status;
  CHECK_HIP(hipGetProcAddress("hipGetDeviceProperties", &found, 700, 0, &status));
  CHECK_EQ(found, (void*)hipGetDevicePropertiesR0600);
  CHECK_HIP(hipGetProcAddress("hipGetDeviceProperties", &found, 500, 0, NULL));
  CHECK(found != (void*)hipGetDevicePropertiesR0600);
  CHECK_HIP(hipGetDriverEntryPoint("hipMemcpy", &found, hipEnablePerThreadDefaultStream, NULL));
  CHECK_EQ(found, (void*)hipMemcpy_spt);
  CHECK_HIP(hipGetProcAddress_spt("hipMemcpy", &found, 700, hipEnableLegacyStream, NULL));
  CHECK_EQ(found, (void*)hipMemcpy);
  CHECK_ERROR(hipGetProcAddress("hipNothing", &found, 700, 0, &status), hipErrorInvalidValue);
  CHECK(!found && status == HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

int main(void) {
  last_error();
  description();
  settings();
  contexts();
  entry_points();
}
