// Reserving addresses and mapping memory there, or a clear refusal where the device cannot.
// RUN:
// RUN: [intel] ROSEHIP_MEMORY=buffers
#include "support.h"
#include <unistd.h>

int main() {
  hipMemAllocationProp properties = {}, given;
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemGenericAllocationHandle_t first, second, same;
  size_t page;
  char* range;
  if (!attribute(hipDeviceAttributeVirtualMemoryManagementSupported)) {
    CHECK_ERROR(hipMemCreate(&first, 1 << 21, &properties, 0), hipErrorNotSupported);
    CHECK_ERROR(hipMemAddressReserve((void**)&range, 1 << 21, 0, nullptr, 0), hipErrorNotSupported);
    return 0;
  }
  CHECK_HIP(hipMemGetAllocationGranularity(&page, &properties, hipMemAllocationGranularityMinimum));
  CHECK_ERROR(hipMemCreate(&first, page + 1, &properties, 0), hipErrorInvalidValue);
  CHECK_HIP(hipMemCreate(&first, page, &properties, 0));
  CHECK_HIP(hipMemCreate(&second, page, &properties, 0));
  CHECK_HIP(hipMemAddressReserve((void**)&range, 4 * page, 1 << 24, nullptr, 0));
  CHECK_EQ((size_t)range % (1 << 24), 0);
  int value, descriptor;
  CHECK_ERROR(hipMemcpy(&value, range, 4, hipMemcpyDefault), hipErrorInvalidValue);

  // The third page is the first again, by way of a descriptor.
  const auto kind = hipMemHandleTypePosixFileDescriptor;
  CHECK_HIP(hipMemExportToShareableHandle(&descriptor, first, kind, 0));
  CHECK_HIP(hipMemImportFromShareableHandle(&same, (void*)(size_t)descriptor, kind));
  close(descriptor);
  CHECK_ERROR(hipMemImportFromShareableHandle(&same, (void*)STDOUT_FILENO, kind), hipErrorInvalidValue);
  hipMemGenericAllocationHandle_t layout[] = {first, second, same};
  for (int i = 0; i < 3; i++) CHECK_HIP(hipMemMap(range + i * page, page, 0, layout[i], 0));
  CHECK_ERROR(hipMemMap(range + page, page, 0, first, 0), hipErrorInvalidValue);
  CHECK_ERROR(hipMemMap(range + 3 * page, 2 * page, 0, first, 0), hipErrorInvalidValue);
  for (auto handle : layout) CHECK_HIP(hipMemRelease(handle));
  CHECK_ERROR(hipMemRelease(first), hipErrorInvalidValue);
  hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
  CHECK_ERROR(hipMemSetAccess(range, 4 * page, &access, 1), hipErrorInvalidValue);
  CHECK_HIP(hipMemSetAccess(range, 3 * page, &access, 1));
  unsigned long long flags;
  CHECK_HIP(hipMemGetAccess(&flags, &access.location, range + page));
  CHECK_EQ(flags, hipMemAccessFlagsProtReadWrite);

  CHECK_HIP(hipMemsetD32(range, 4, 2 * page / 4));
  append_digit<<<1, 1>>>((int*)range, 2);
  std::vector<int> all = fetch_all((int*)range, 3 * page / 4);
  CHECK(all[0] == 42 && all[page / 4] == 4 && all[2 * page / 4] == 42);
  CHECK_ERROR(hipMemset(range, 0, 3 * page + 1), hipErrorInvalidValue);
  CHECK_ERROR(hipFree(range), hipErrorInvalidValue);

  // Memory keeps its contents while it has no address.
  CHECK_HIP(hipMemRetainAllocationHandle(&same, range + page + 1));
  CHECK_EQ(same, second);
  CHECK_HIP(hipMemGetAllocationPropertiesFromHandle(&given, second));
  CHECK_EQ(given.type, hipMemAllocationTypePinned);
  CHECK_ERROR(hipMemAddressFree(range, 4 * page), hipErrorInvalidValue);
  CHECK_HIP(hipMemUnmap(range, 3 * page));
  CHECK_ERROR(hipMemUnmap(range, page), hipErrorInvalidValue);
  CHECK_HIP(hipMemMap(range, page, 0, second, 0));
  CHECK_HIP(hipMemSetAccess(range, page, &access, 1));
  CHECK_EQ(fetch((int*)range), 4);
  CHECK_HIP(hipMemUnmap(range, page));
  CHECK_HIP(hipMemRelease(second));
  CHECK_HIP(hipMemAddressFree(range, 4 * page));
}
