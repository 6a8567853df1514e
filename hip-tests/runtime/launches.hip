// The ways to launch a kernel, the shapes that are refused, and a kernel's attributes and occupancy.
#include "support.h"
#include <cstring>

// Counts the threads, through both kinds of shared memory.
__global__ void count_threads(unsigned* total) {
  __shared__ unsigned fixed[64];
  extern __shared__ unsigned dynamic[];
  unsigned slot = blockDim.x % 64;
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) fixed[slot] = dynamic[0] = 1;
  __syncthreads();
  atomicAdd(total, fixed[slot] * dynamic[0]);
}

static unsigned* total;
static void* arguments[] = {&total};

static void expect(unsigned threads) {
  CHECK_EQ(fetch(total), threads);
  CHECK_HIP(hipMemset(total, 0, 4));
}

static void forms() {
  const void* kernel = (const void*)count_threads;
  count_threads<<<dim3(2, 3, 4), dim3(5, 6, 7), 4>>>(total);
  expect(5040);
  CHECK_HIP(hipLaunchKernel(kernel, 2, attribute(hipDeviceAttributeMaxThreadsPerBlock), arguments, 4));
  expect(2 * attribute(hipDeviceAttributeMaxThreadsPerBlock));

  CHECK_HIP(hipConfigureCall(2, 3, 4));
  CHECK_HIP(hipSetupArgument(&total, sizeof total, 0));
  CHECK_HIP(hipLaunchByPtr(kernel));
  expect(6);
  CHECK_ERROR(hipLaunchByPtr(kernel), hipErrorMissingConfiguration);

  hipEvent_t start = new_event(), stop = new_event();
  CHECK_HIP(hipExtLaunchKernel(kernel, 2, 4, arguments, 4, 0, start, stop, 0));
  expect(8);
  float elapsed;
  CHECK_HIP(hipEventElapsedTime(&elapsed, start, stop));

  hipLaunchAttribute cooperative = {};
  cooperative.id = hipLaunchAttributeCooperative;
  hipLaunchConfig_t config = {1 << 20, 1, 4, 0, &cooperative, 1};
  cooperative.val.cooperative = 1;
  CHECK_ERROR(hipLaunchKernelExC(&config, kernel, arguments), hipErrorCooperativeLaunchTooLarge);
  config.gridDim = 1;
  CHECK_HIP(hipLaunchKernelEx(&config, count_threads, total));
  expect(1);
  hipLaunchParams each = {(void*)kernel, 3, 3, arguments, 4, 0};
  CHECK_HIP(hipExtLaunchMultiKernelMultiDevice(&each, 1, 0));
  expect(9);

  each.gridDim = 1;
  CHECK_HIP(hipLaunchCooperativeKernelMultiDevice(&each, 1, hipCooperativeLaunchMultiDeviceNoPreSync));
  expect(3);
  int devices;
  CHECK_HIP(hipGetDeviceCount(&devices));
  CHECK_EQ(attribute(hipDeviceAttributeCooperativeMultiDeviceLaunch),
           devices == 1 ? attribute(hipDeviceAttributeCooperativeLaunch) : 0);
  hipLaunchParams both[] = {each, each};
  CHECK_ERROR(hipLaunchCooperativeKernelMultiDevice(both, 2, 0),
              devices == 1 ? hipErrorInvalidValue : hipErrorNotSupported);
  CHECK_ERROR(hipLaunchCooperativeKernelMultiDevice(&each, 1, 4), hipErrorInvalidValue);
  CHECK_ERROR(hipLaunchCooperativeKernel(kernel, 1, 1, arguments, 1 << 30, 0), hipErrorInvalidValue);
  each.gridDim = 1 << 20;
  CHECK_ERROR(hipLaunchCooperativeKernelMultiDevice(&each, 1, 0), hipErrorCooperativeLaunchTooLarge);
}

static void refusals() {
  const void* kernel = (const void*)count_threads;
  unsigned most = attribute(hipDeviceAttributeMaxThreadsPerBlock);
  size_t shared = attribute(hipDeviceAttributeMaxSharedMemoryPerBlock);
  const dim3 shapes[][2] = {{0, 1},
                            {1, {1, 0, 1}},
                            {1, most + 1},
                            {1, {most, 2}},
                            {~0u, 1},
                            {1, {~0u, ~0u, ~0u}},
                            {{INT32_MAX, INT32_MAX, INT32_MAX}, 1}};
  for (auto& shape : shapes)
    CHECK_ERROR(hipLaunchKernel(kernel, shape[0], shape[1], arguments), hipErrorInvalidConfiguration);
  CHECK_ERROR(hipLaunchKernel(kernel, 1, 1, arguments, shared), hipErrorInvalidValue);
  CHECK_ERROR(hipLaunchKernel(kernel, 1, 1, arguments, SIZE_MAX), hipErrorInvalidValue);
  CHECK_ERROR(hipLaunchKernel(kernel, 1, 1, nullptr), hipErrorInvalidValue);
  CHECK_ERROR(hipLaunchKernel(kernel, 1, 1, arguments, 0, (hipStream_t)&shared), hipErrorContextIsDestroyed);
  CHECK_ERROR(hipLaunchKernel((const void*)refusals, 1, 1, arguments), hipErrorInvalidDeviceFunction);
  count_threads<<<0, 1>>>(total);
  CHECK_EQ(hipGetLastError(), hipErrorInvalidConfiguration);
  expect(0);
}

static void attributes() {
  hipFuncAttributes all;
  CHECK_HIP(hipFuncGetAttributes(&all, count_threads));
  CHECK_EQ(all.sharedSizeBytes, 256);
  CHECK_EQ(all.maxDynamicSharedSizeBytes, attribute(hipDeviceAttributeMaxSharedMemoryPerBlock) - 256);
  int most = all.maxDynamicSharedSizeBytes;
  count_threads<<<1, 32, most>>>(total);
  expect(32);
  CHECK_ERROR(hipFuncSetAttribute(count_threads, hipFuncAttributeMaxDynamicSharedMemorySize, most + 1),
              hipErrorInvalidValue);
  CHECK_HIP(hipFuncSetAttribute(count_threads, hipFuncAttributeMaxDynamicSharedMemorySize, 100));
  CHECK_HIP(hipFuncGetAttributes(&all, count_threads));
  CHECK_EQ(all.maxDynamicSharedSizeBytes, 100);
  CHECK_HIP(hipFuncSetCacheConfig(count_threads, hipFuncCachePreferShared));
  CHECK_HIP(hipFuncSetSharedMemConfig(count_threads, hipSharedMemBankSizeFourByte));
  CHECK_ERROR(hipFuncSetSharedMemConfig(count_threads, (hipSharedMemConfig)3), hipErrorInvalidValue);
  CHECK(strstr(hipKernelNameRefByPtr((const void*)count_threads, 0), "count_threads"));

  int blocks, grid, threads;
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_threads, 64, most));
  CHECK_EQ(blocks, 1);
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, count_threads, 64, most + 1, 0));
  CHECK_EQ(blocks, 0);
  CHECK_ERROR(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_threads, 0, 0),
              hipErrorInvalidValue);
  CHECK_HIP(hipOccupancyMaxPotentialBlockSize(&grid, &threads, count_threads, 4, 128));
  CHECK(threads == 128 && grid >= attribute(hipDeviceAttributeMultiprocessorCount));
  auto shared_for = [&](int size) { return (size_t)most * size / 96; };
  CHECK_HIP(hipOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &threads, count_threads, shared_for));
  CHECK_EQ(threads, 96);
}

int main() {
  total = new_zeroed<unsigned>();
  forms();
  attributes();
  refusals();
}
