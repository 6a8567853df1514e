// A texture reference in a loaded module, set up through the driver-style calls.
// BUILD: hipcc --genco ${SRC}/parts/sampler.hip -o sampler.hsaco
#include "support.h"

int main() {
  hipModule_t module;
  hipFunction_t kernel;
  hipTexRef table, again;
  CHECK_HIP(hipModuleLoad(&module, "sampler.hsaco"));
  CHECK_HIP(hipModuleGetFunction(&kernel, module, "sample"));
  CHECK_ERROR(hipModuleGetTexRef(&table, module, "missing"), hipErrorNotFound);
  CHECK_ERROR(hipGetLastError(), hipErrorNotFound);
  CHECK_HIP(hipModuleGetTexRef(&table, module, "table"));
  CHECK_HIP(hipModuleGetTexRef(&again, module, "table"));
  CHECK_EQ(table, again);

  Buffer<float> texels(std::vector<float>{2, 4, 6, 8}), result(1);
  const auto sample = [&](float x) {
    void* arguments[] = {&x, &result.data};
    CHECK_HIP(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    return result.read()[0];
  };
  size_t offset = 1;
  CHECK_HIP(hipTexRefSetFormat(table, HIP_AD_FORMAT_FLOAT, 1));
  CHECK_HIP(hipTexRefSetAddress(&offset, table, texels.data, 16));
  CHECK(offset == 0 && sample(9) == 8);

  // Settings apply to what is already bound.
  float color[4] = {-1};
  const HIP_ARRAY_DESCRIPTOR half = {2, 1, HIP_AD_FORMAT_FLOAT, 1};
  CHECK_HIP(hipTexRefSetAddress2D(table, &half, texels.data, 8));
  CHECK_HIP(hipTexRefSetFlags(table, HIP_TRSF_NORMALIZED_COORDINATES));
  CHECK_HIP(hipTexRefSetAddressMode(table, 0, hipAddressModeBorder));
  CHECK_HIP(hipTexRefSetBorderColor(table, color));
  CHECK(sample(0.9f) == 4 && sample(1.1f) == -1);

  CHECK_HIP(hipTexRefSetMaxAnisotropy(table, 4));
  CHECK_HIP(hipTexRefSetMipmapFilterMode(table, hipFilterModeLinear));
  CHECK_HIP(hipTexRefSetMipmapLevelBias(table, 0.5f));
  CHECK_HIP(hipTexRefSetMipmapLevelClamp(table, 1, 2));
  void* address;
  hipTextureAddressMode mode;
  hipTextureFilterMode within, between;
  hipArray_Format format;
  int channels, anisotropy;
  unsigned flags;
  float bias, lowest, highest, border[4];
  CHECK_HIP(hipTexRefGetAddress(&address, table));
  CHECK_HIP(hipGetTextureAlignmentOffset(&offset, table));
  CHECK_HIP(hipTexRefGetAddressMode(&mode, table, 0));
  CHECK_HIP(hipTexRefGetBorderColor(border, table));
  CHECK_HIP(hipTexRefGetFilterMode(&within, table));
  CHECK_HIP(hipTexRefGetMipmapFilterMode(&between, table));
  CHECK_HIP(hipTexRefGetFormat(&format, &channels, table));
  CHECK_HIP(hipTexRefGetFlags(&flags, table));
  CHECK_HIP(hipTexRefGetMaxAnisotropy(&anisotropy, table));
  CHECK_HIP(hipTexRefGetMipmapLevelBias(&bias, table));
  CHECK_HIP(hipTexRefGetMipmapLevelClamp(&lowest, &highest, table));
  CHECK(address == texels.data && offset == 0 && mode == hipAddressModeBorder && border[0] == -1);
  CHECK(within == hipFilterModePoint && between == hipFilterModeLinear && format == HIP_AD_FORMAT_FLOAT &&
        channels == 1);
  CHECK(flags == HIP_TRSF_NORMALIZED_COORDINATES && anisotropy == 4 && bias == 0.5f && lowest == 1 &&
        highest == 2);

  const hipChannelFormatDesc floats = hipCreateChannelDesc<float>();
  hipMipmappedArray_t mipmap, bound;
  hipArray_t level;
  CHECK_HIP(hipMallocMipmappedArray(&mipmap, &floats, {4, 0, 0}, 2));
  CHECK_HIP(hipGetMipmappedArrayLevel(&level, mipmap, 0));
  CHECK_HIP(hipMemcpyDtoA(level, 0, texels.data, 16));
  CHECK_HIP(hipTexRefSetArray(table, level, HIP_TRSA_OVERRIDE_FORMAT));
  CHECK_EQ(sample(0.6f), 6);
  CHECK_HIP(hipBindTexture2D(nullptr, table, texels.data + 2, &floats, 2, 1, 8));
  CHECK_EQ(sample(0.6f), 8);
  CHECK_HIP(hipBindTextureToMipmappedArray(table, mipmap, &floats));
  CHECK_HIP(hipTexRefSetMipmappedArray(table, mipmap, HIP_TRSA_OVERRIDE_FORMAT));
  CHECK_HIP(hipTexRefGetMipMappedArray(&bound, table));
  CHECK(bound == mipmap && sample(0.3f) == 4);

  const textureReference* found;
  CHECK_HIP(hipGetTextureReference(&found, table));
  CHECK_HIP(hipDeviceGetTexture1DLinearMaxWidth(&offset, &floats, 0));
  CHECK(found == table && offset >= 1 << 27);
  CHECK_HIP(hipModuleUnload(module));
  CHECK_ERROR(hipGetTextureReference(&found, table), hipErrorInvalidTexture);
}
