// Allocating and freeing each kind of memory, and what pointers say of themselves.
// RUN:
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "support.h"
#include <map>
#include <random>

static hipPointerAttribute_t attributes_of(const void* pointer) {
  hipPointerAttribute_t attributes;
  CHECK_HIP(hipPointerGetAttributes(&attributes, pointer));
  return attributes;
}

// Allocations of mixed sizes never overlap, and each is found from its last byte.
static void many_allocations() {
  std::mt19937 random(1);
  std::map<char*, size_t> live;
  size_t free_before, free_now, total;
  CHECK_HIP(hipMemGetInfo(&free_before, &total));
  for (int step = 0; step < 4000; step++) {
    size_t size = 1 + random() % (size_t(1) << random() % 20);
    char* start;
    CHECK_HIP(hipMalloc(&start, size));
    CHECK_EQ((size_t)start % 256, 0);
    auto next = live.lower_bound(start);
    CHECK(next == live.end() || start + size <= next->first);
    CHECK(next == live.begin() || std::prev(next)->first + std::prev(next)->second <= start);
    live[start] = size;
    void* base;
    size_t found_size;
    CHECK_HIP(hipMemGetAddressRange(&base, &found_size, start + size - 1));
    CHECK(base == start && found_size == size);
    while (random() % 5 < 2 && !live.empty()) {
      auto victim = std::next(live.begin(), random() % live.size());
      CHECK_HIP(hipFree(victim->first));
      live.erase(victim);
    }
  }
  CHECK_HIP(hipMemGetInfo(&free_now, &total));
  CHECK(free_now < free_before);
  for (auto& entry : live) CHECK_HIP(hipFree(entry.first));
  CHECK_HIP(hipMemGetInfo(&free_now, &total));
  CHECK_EQ(free_now, free_before);
}

static void bad_requests() {
  char *memory = (char*)1, on_stack;
  CHECK_HIP(hipMalloc(&memory, 0));
  CHECK_EQ(memory, nullptr);
  CHECK_HIP(hipFree(nullptr));
  CHECK_ERROR(hipMalloc(nullptr, 4), hipErrorInvalidValue);
  CHECK_ERROR(hipMalloc(&memory, SIZE_MAX), hipErrorOutOfMemory);
  CHECK_ERROR(hipHostMalloc(&memory, SIZE_MAX), hipErrorOutOfMemory);
  CHECK_ERROR(hipHostMalloc(&memory, 4, ~0u), hipErrorInvalidValue);
  CHECK_ERROR(hipMallocManaged(&memory, 4, 0), hipErrorInvalidValue);
  CHECK_ERROR(hipExtMallocWithFlags((void**)&memory, 4, hipMallocSignalMemory), hipErrorInvalidValue);
  CHECK_ERROR(hipFree(&on_stack), hipErrorInvalidValue);
  CHECK_HIP(hipExtMallocWithFlags((void**)&memory, 100, hipDeviceMallocFinegrained));
  CHECK_ERROR(hipFree(memory + 1), hipErrorInvalidValue);
  CHECK_ERROR(hipHostFree(memory), hipErrorInvalidValue);
  CHECK_HIP(hipFree(memory));
  CHECK_ERROR(hipFree(memory), hipErrorInvalidValue);
  CHECK_ERROR(hipMemset(memory, 0, 1), hipErrorInvalidValue);
  CHECK_ERROR(hipMemGetAddressRange(nullptr, nullptr, memory), hipErrorNotFound);
  CHECK_EQ(attributes_of(memory).type, hipMemoryTypeUnregistered);
  CHECK_EQ(attributes_of(nullptr).type, hipMemoryTypeUnregistered);
}

static void pitched() {
  void* memory;
  size_t pitch, size;
  CHECK_HIP(hipMallocPitch(&memory, &pitch, 300, 7));
  CHECK_HIP(hipMemPtrGetInfo(memory, &size));
  CHECK(pitch >= 300 && pitch % 256 == 0 && size == 7 * pitch);
  CHECK_HIP(hipFree(memory));
  CHECK_ERROR(hipMallocPitch(&memory, &pitch, 300, SIZE_MAX), hipErrorOutOfMemory);
  CHECK_ERROR(hipMemAllocPitch(&memory, &pitch, 300, 7, 3), hipErrorInvalidValue);
  CHECK_HIP(hipMemAllocPitch(&memory, &pitch, 300, 7, 4));
  CHECK_HIP(hipFree(memory));
}

static void pointer_attributes() {
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  hipMemoryType array_type;
  CHECK_HIP(hipMallocArray(&array, &format, 4, 4));
  CHECK_HIP(hipPointerGetAttribute(&array_type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, array));
  CHECK_EQ(array_type, hipMemoryTypeArray);
  CHECK_HIP(hipFreeArray(array));

  int* memory = new_zeroed<int>(10);
  hipPointerAttribute_t all = attributes_of(memory + 3);
  CHECK(all.type == hipMemoryTypeDevice && all.device == 0 && all.devicePointer == memory + 3 &&
        !all.hostPointer);
  void* start;
  size_t size;
  unsigned synchronous = 1;
  hipPointer_attribute wanted[] = {HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, HIP_POINTER_ATTRIBUTE_RANGE_SIZE,
                                   HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS};
  void* answers[] = {&start, &size, &synchronous};
  CHECK_HIP(hipDrvPointerGetAttributes(3, wanted, answers, memory + 3));
  CHECK(start == memory && size == 40 && !synchronous);
  synchronous = 1;
  CHECK_HIP(hipPointerSetAttribute(&synchronous, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  synchronous = 0;
  CHECK_HIP(hipPointerGetAttribute(&synchronous, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  CHECK(synchronous);
  CHECK_ERROR(hipPointerGetAttribute(&start, HIP_POINTER_ATTRIBUTE_HOST_POINTER, memory),
              hipErrorInvalidValue);
  CHECK_HIP(hipFree(memory));
}

static void pinned() {
  int *memory[4], *on_device;
  CHECK_HIP(hipHostMalloc(&memory[0], 4, hipHostMallocMapped));
  CHECK_HIP(hipHostAlloc(&memory[1], 4));
  CHECK_HIP(hipMallocHost((void**)&memory[2], 4));
  CHECK_HIP(hipMemAllocHost((void**)&memory[3], 4));
  unsigned flags;
  CHECK_HIP(hipHostGetFlags(&flags, memory[0]));
  CHECK_EQ(flags, hipHostMallocMapped);
  for (int* host : memory) {
    *host = 4;
    CHECK_EQ(attributes_of(host).type, hipMemoryTypeHost);
    CHECK_HIP(hipHostGetDevicePointer(&on_device, host, 0));
    append_digit<<<1, 1>>>(on_device, 2);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_EQ(*host, 42);
    CHECK_HIP(host == memory[0] ? hipHostFree(host) : hipFreeHost(host));
  }
}

static void registered() {
  std::vector<int> host(2000, 4);
  int* start = host.data() + 1;
  CHECK_HIP(hipHostRegister(start, 4000, hipHostRegisterDefault));
  CHECK_ERROR(hipHostRegister(start - 1, 8, 0), hipErrorHostMemoryAlreadyRegistered);
  static long long twice;
  CHECK_HIP(hipHostRegister(&twice, 4, 0));
  CHECK_HIP(hipHostRegister(&twice, 8, 0));
  CHECK_EQ(attributes_of((char*)&twice + 7).type, hipMemoryTypeHost);
  CHECK_HIP(hipHostUnregister(&twice));
  CHECK_ERROR(hipHostUnregister(&twice), hipErrorHostMemoryNotRegistered);
  CHECK_ERROR(hipHostRegister((void*)4096, 8, 0), hipErrorInvalidValue);
  CHECK_EQ(attributes_of(start + 999).type, hipMemoryTypeHost);
  CHECK_ERROR(hipFree(start), hipErrorInvalidValue);
  int *device = new_zeroed<int>(), *mapped;
  CHECK_HIP(hipMemcpyAsync(device, start, 4, hipMemcpyHostToDevice));
  append_digit<<<1, 1>>>(device, 2);
  CHECK_HIP(hipMemcpyAsync(start, device, 4, hipMemcpyDeviceToHost));
  if (attribute(hipDeviceAttributeCanUseHostPointerForRegisteredMem)) {
    CHECK_HIP(hipHostGetDevicePointer(&mapped, start + 1, 0));
    append_digit<<<1, 1>>>(mapped, 3);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_EQ(start[1], 43);
  } else {
    CHECK_ERROR(hipHostGetDevicePointer(&mapped, start, 0), hipErrorNotSupported);
  }
  CHECK_ERROR(hipHostUnregister(start + 1), hipErrorHostMemoryNotRegistered);
  CHECK_HIP(hipHostUnregister(start));
  CHECK_EQ(*start, 42);
  CHECK_ERROR(hipHostUnregister(start), hipErrorHostMemoryNotRegistered);
}

static int range_attribute(hipMemRangeAttribute which, const void* start, size_t size) {
  int value;
  CHECK_HIP(hipMemRangeGetAttribute(&value, 4, which, start, size));
  return value;
}

// Programs for ROCm leave them unset.
static void managed_counters_start_at_zero() {
  if (!attribute(hipDeviceAttributeHostNativeAtomicSupported)) return;
  for (int round = 0; round < 100; ++round) {
    int* counter;
    CHECK_HIP(hipMallocManaged(&counter, sizeof *counter));
    CHECK_EQ(++*counter, 1);
    CHECK_HIP(hipFree(counter));
  }
}

static void managed() {
  const size_t page = 4096;
  char* memory;
  CHECK_HIP(hipMallocManaged(&memory, 3 * page));
  CHECK(attributes_of(memory).isManaged);
  *(int*)memory = 4;
  hipStream_t stream = new_stream();
  CHECK_HIP(hipStreamAttachMemAsync(stream, memory));
  CHECK_HIP(hipMemPrefetchAsync(memory, 3 * page, 0, stream));
  append_digit<<<1, 1, 0, stream>>>((int*)memory, 2);
  CHECK_HIP(hipMemPrefetchAsync_v2(memory, page, {hipMemLocationTypeHost, 0}, 0, stream));
  CHECK_HIP(hipStreamSynchronize(stream));
  CHECK_EQ(*(int*)memory, 42);
  CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, memory, page), hipCpuDeviceId);
  CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, memory + page, 2 * page), 0);
  CHECK_EQ(range_attribute(hipMemRangeAttributeLastPrefetchLocation, memory, 2 * page), hipInvalidDeviceId);
  CHECK_ERROR(hipMemPrefetchAsync(memory, 4 * page, 0), hipErrorInvalidValue);
  CHECK_ERROR(hipMemPrefetchAsync(memory, page, 99), hipErrorInvalidDevice);
  CHECK_ERROR(hipMemPrefetchAsync(nullptr, 0, 99), hipErrorInvalidValue);
  CHECK_ERROR(hipMemAdvise(&stream, sizeof stream, hipMemAdviseSetReadMostly, 0),
              attribute(hipDeviceAttributePageableMemoryAccess) ? hipSuccess : hipErrorInvalidValue);

  CHECK_HIP(hipMemAdvise(memory + 1, 1, hipMemAdviseSetReadMostly, 0));
  CHECK_HIP(hipMemAdvise_v2(memory, page, hipMemAdviseSetAccessedBy, {hipMemLocationTypeDevice, 0}));
  int read_mostly, users[2];
  void* answers[] = {&read_mostly, users};
  size_t sizes[] = {4, 8};
  hipMemRangeAttribute wanted[] = {hipMemRangeAttributeReadMostly, hipMemRangeAttributeAccessedBy};
  CHECK_HIP(hipMemRangeGetAttributes(answers, sizes, wanted, 2, memory, page));
  CHECK(read_mostly && users[0] == 0 && users[1] == hipInvalidDeviceId);
  CHECK_HIP(hipFree(memory));
  CHECK_HIP(hipMallocManaged(&memory, 3 * page));
  CHECK_EQ(range_attribute(hipMemRangeAttributeReadMostly, memory, page), 0);
}

// Freed memory may be handed out again at once, so the free must wait for the work that uses it.
static void free_waits() {
  int* memory = new_zeroed<int>();
  hipStream_t stream = new_stream(hipStreamNonBlocking);
  Gate gate(stream);
  append_digit<<<1, 1, 0, stream>>>(memory, 1);
  std::thread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    gate.open();
  });
  CHECK_HIP(hipFree(memory));
  CHECK_HIP(hipStreamQuery(stream));
  opener.join();
}

int main() {
  many_allocations();
  bad_requests();
  pitched();
  pointer_attributes();
  pinned();
  registered();
  managed_counters_start_at_zero();
  managed();
  free_waits();
}
