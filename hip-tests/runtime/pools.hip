// Stream-ordered allocation: nothing waits, and memory is reused only where that is safe.
// RUN:
// RUN: [cpu,intel] exhaust
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "support.h"

static uint64_t pool_attribute(hipMemPool_t pool, hipMemPoolAttr which) {
  uint64_t value = 0;
  CHECK_HIP(hipMemPoolGetAttribute(pool, which, &value));
  return value;
}

static hipMemPool_t new_pool(size_t max_size) {
  hipMemPoolProps properties = {};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  properties.maxSize = max_size;
  hipMemPool_t pool;
  CHECK_HIP(hipMemPoolCreate(&pool, &properties));
  return pool;
}

static void reuse() {
  hipStream_t held = new_stream(hipStreamNonBlocking), other = new_stream(hipStreamNonBlocking);
  int *result = new_zeroed<int>(), *plain = new_zeroed<int>(), *first, *again, *elsewhere, *unpooled;
  Gate gate(held);
  CHECK_HIP(hipMallocAsync(&first, 4, held));
  CHECK_HIP(hipMemsetD32Async(first, 4, 1, held));
  append_digit<<<1, 1, 0, held>>>(first, 2);
  CHECK_HIP(hipMemcpyAsync(result, first, 4, hipMemcpyDeviceToDevice, held));
  CHECK_HIP(hipFreeAsync(first, held));
  CHECK_HIP(hipFreeAsync(plain, held));
  CHECK_ERROR(hipFreeAsync(first, held), hipErrorInvalidValue);
  CHECK_HIP(hipMallocAsync(&elsewhere, 4, other));
  CHECK_HIP(hipMalloc(&unpooled, 4));
  CHECK(elsewhere != first && elsewhere != plain && unpooled != first && unpooled != plain);
  CHECK_HIP(hipMallocAsync(&again, 4, held));
  CHECK_EQ(again, first);
  gate.open();
  CHECK_HIP(hipFree(again));
  CHECK_HIP(hipFreeAsync(elsewhere, other));
  CHECK_HIP(hipFreeAsync(nullptr, other));
  CHECK_EQ(fetch(result), 42);
}

// A free on the null stream comes after the work on blocking streams.
static void implied_order() {
  hipStream_t held = new_stream(), other = new_stream(hipStreamNonBlocking);
  int *first, *second;
  CHECK_HIP(hipMallocAsync(&first, 4, held));
  Gate gate(held);
  CHECK_HIP(hipFreeAsync(first, 0));
  CHECK_HIP(hipMallocAsync(&second, 4, other));
  CHECK(second != first);
}

// Another stream gets a block once it has waited for the free, or once the work before that is done.
static void reuse_elsewhere() {
  const size_t size = 1 << 20;
  hipMemPool_t pool = new_pool(0);
  uint64_t everything = UINT64_MAX;
  CHECK_HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &everything));
  hipStream_t first = new_stream(hipStreamNonBlocking), second = new_stream(hipStreamNonBlocking);
  hipEvent_t early = new_event(), late = new_event();
  const auto allocate = [&](hipStream_t stream) {
    void* block;
    CHECK_HIP(hipMallocFromPoolAsync(&block, size, pool, stream));
    return block;
  };
  const auto follow_events = [&](int on) {
    CHECK_HIP(hipMemPoolSetAttribute(pool, hipMemPoolReuseFollowEventDependencies, &on));
  };
  Gate gate(first);
  void* block = allocate(first);
  CHECK_HIP(hipEventRecord(early, first));
  CHECK_HIP(hipMemsetAsync(block, 0, size, first));
  CHECK_HIP(hipFreeAsync(block, first));
  CHECK_HIP(hipEventRecord(late, first));
  CHECK_HIP(hipStreamWaitEvent(second, early));
  CHECK(allocate(second) != block);
  CHECK_HIP(hipStreamWaitEvent(second, late));
  follow_events(0);
  CHECK(allocate(second) != block);
  follow_events(1);
  CHECK_EQ(allocate(second), block);

  CHECK_HIP(hipFreeAsync(block, second));
  hipStream_t third = new_stream(hipStreamNonBlocking);
  CHECK(allocate(third) != block);
  gate.open();
  for (int tries = 0; allocate(third) != block; tries++) {
    CHECK(tries < 200);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

static void accounting() {
  const uint64_t size = 1 << 20;
  hipMemPool_t pool = new_pool(3 * size), initial, current;
  hipStream_t stream = new_stream();
  uint64_t threshold = 2 * size, zero = 0;
  CHECK_HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &threshold));
  void *blocks[3], *excess;
  for (void*& block : blocks) CHECK_HIP(hipMallocFromPoolAsync(&block, size, pool, stream));
  CHECK_ERROR(hipMallocFromPoolAsync(&excess, size, pool, stream), hipErrorOutOfMemory);
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrUsedMemCurrent), 3 * size);
  CHECK_HIP(hipMemsetAsync(blocks[0], 0, size, stream));
  for (void* block : blocks) CHECK_HIP(hipFreeAsync(block, stream));
  CHECK_HIP(hipStreamSynchronize(stream));
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrUsedMemCurrent), 0);
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrReservedMemCurrent), threshold);
  CHECK_HIP(hipMemPoolTrimTo(pool, size));
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrReservedMemCurrent), size);
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrUsedMemHigh), 3 * size);
  CHECK_HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrUsedMemHigh, &zero));
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrUsedMemHigh), 0);
  CHECK_ERROR(hipMemPoolSetAttribute(pool, hipMemPoolAttrUsedMemHigh, &threshold), hipErrorInvalidValue);

  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtNone};
  CHECK_ERROR(hipMemPoolSetAccess(pool, &access, 1), hipErrorInvalidDevice);
  CHECK_HIP(hipMemPoolGetAccess(&access.flags, pool, &access.location));
  CHECK_EQ(access.flags, hipMemAccessFlagsProtReadWrite);

  // An allocation outlives its pool, and the default pool takes over.
  size_t free_before, free_after;
  CHECK_HIP(hipMemPoolTrimTo(pool, 0));
  CHECK_HIP(hipMemGetInfo(&free_before, nullptr));
  CHECK_HIP(hipDeviceGetDefaultMemPool(&initial, 0));
  CHECK_HIP(hipDeviceSetMemPool(0, pool));
  CHECK_HIP(hipMallocAsync(&blocks[0], size, stream));
  CHECK_EQ(pool_attribute(pool, hipMemPoolAttrUsedMemCurrent), size);
  CHECK_HIP(hipMemPoolDestroy(pool));
  CHECK_ERROR(hipMemPoolDestroy(pool), hipErrorInvalidValue);
  CHECK_ERROR(hipMemPoolDestroy(initial), hipErrorInvalidValue);
  CHECK_HIP(hipDeviceGetMemPool(&current, 0));
  CHECK_EQ(current, initial);
  CHECK_HIP(hipMemsetAsync(blocks[0], 0, size, stream));
  CHECK_HIP(hipFreeAsync(blocks[0], stream));
  CHECK_HIP(hipStreamSynchronize(stream));
  CHECK_HIP(hipMemGetInfo(&free_after, nullptr));
  CHECK(free_after >= free_before);
}

// When memory is short, what was freed without a wait comes back.
static void exhaust() {
  size_t total;
  CHECK_HIP(hipMemGetInfo(nullptr, &total));
  const size_t size = total / 8 - (4 << 20);
  int* memory;
  for (int round = 0; round < 20; round++) {
    CHECK_HIP(hipMalloc(&memory, size));
    append_digit<<<1, 1>>>(memory, 1);
    CHECK_HIP(hipFreeAsync(memory, 0));
  }
  hipMemPool_t pool = new_pool(0);
  uint64_t everything = UINT64_MAX;
  CHECK_HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &everything));
  void* blocks[7];
  for (void*& block : blocks) CHECK_HIP(hipMallocFromPoolAsync(&block, size, pool, 0));
  for (void* block : blocks) CHECK_HIP(hipFreeAsync(block, 0));
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<int4>();
  for (int i = 0; i < 3; i++) CHECK_HIP(hipMallocArray(&array, &format, 1 << 17, (size >> 21) - 8));
}

int main(int count, char**) {
  if (count > 1) return exhaust(), 0;
  reuse();
  implied_order();
  accounting();
  reuse_elsewhere();
}
