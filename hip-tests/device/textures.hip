// Textures: every shape, address mode and filter against a model on the host; formats, mipmaps and
// references.
#include "support.h"

#include <hip/hip_fp16.h>

enum Shape { line, plane, volume, stack };
constexpr int sizes[3] = {8, 4, 2};

struct Query {
  hipTextureObject_t texture;
  Shape shape;
  float x, y, z;
};

struct Fetch {
  __device__ void operator()(Query q, float2& out) {
    switch (q.shape) {
    case line: out = tex1D<float2>(q.texture, q.x); break;
    case plane: tex2D(&out, q.texture, q.x, q.y); break;
    case volume: out = tex3D<float2>(q.texture, q.x, q.y, q.z); break;
    case stack: out = tex2DLayered<float2>(q.texture, q.x, q.y, int(q.z)); break;
    }
  }
};

template <class T> void fill(hipArray_t array, hipExtent extent, std::vector<T> texels) {
  hipMemcpy3DParms copy = {};
  copy.extent = {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
  copy.srcPtr = make_hipPitchedPtr(texels.data(), extent.width * sizeof(T), extent.width, copy.extent.height);
  copy.dstArray = array;
  copy.kind = hipMemcpyHostToDevice;
  CHECK_HIP(hipMemcpy3D(&copy));
}

template <class T> hipArray_t array_of(hipExtent extent, std::vector<T> texels, u32 flags = 0) {
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<T>();
  CHECK_HIP(hipMalloc3DArray(&array, &format, extent, flags));
  fill(array, extent, texels);
  return array;
}

hipTextureObject_t texture_of(hipResourceDesc resource, hipTextureDesc sampling = {},
                              const hipResourceViewDesc* view = nullptr) {
  hipTextureObject_t texture;
  CHECK_HIP(hipCreateTextureObject(&texture, &resource, &sampling, view));
  return texture;
}

hipResourceDesc resource_of(hipArray_t array) { return {hipResourceTypeArray, {{array}}}; }

// The texel at (x, y, z) holds 1 + x + 8y + 32z, and the border 100. Filtering goes one axis at a time.
double model(const hipTextureDesc& sampling, const float* at, int axes, int offset) {
  if (axes == 0) return offset < 0 ? 100 : 1 + offset;
  const int axis = axes - 1, size = sizes[axis], stride = axis == 0 ? 1 : axis == 1 ? 8 : 32;
  const auto along = [&](int i) {
    const hipTextureAddressMode mode = sampling.addressMode[axis];
    if (offset < 0 || (mode == hipAddressModeBorder && (i < 0 || i >= size)))
      return model(sampling, at, axis, -1);
    while (sampling.normalizedCoords && mode == hipAddressModeWrap && (i < 0 || i >= size))
      i += i < 0 ? size : -size;
    while (sampling.normalizedCoords && mode == hipAddressModeMirror && (i < 0 || i >= size))
      i = i < 0 ? -1 - i : 2 * size - 1 - i;
    return model(sampling, at, axis, offset + stride * std::clamp(i, 0, size - 1));
  };
  const double x = at[axis] * (sampling.normalizedCoords ? size : 1), below = floor(x - 0.5);
  if (sampling.filterMode == hipFilterModePoint) return along(floor(x));
  return along(below) * (below + 1.5 - x) + along(below + 1) * (x - 0.5 - below);
}

void modes() {
  std::vector<float2> texels;
  for (int i = 1; i <= 64; ++i) texels.push_back({i, -i});
  const hipArray_t arrays[] = {array_of({8, 0, 0}, texels), array_of({8, 4, 0}, texels),
                               array_of({8, 4, 2}, texels), array_of({8, 4, 2}, texels, hipArrayLayered)};
  Random random;
  std::vector<Query> queries;
  std::vector<float> expected;
  for (int setting = 0; setting < 256; ++setting) {
    const Shape shape = Shape(setting % 4);
    hipTextureDesc sampling = {{hipTextureAddressMode(setting / 4 % 4),
                                hipTextureAddressMode(setting / 16 % 4),
                                hipTextureAddressMode(random.bits() % 4)}};
    sampling.filterMode = hipTextureFilterMode(setting / 64 % 2);
    sampling.normalizedCoords = setting / 128;
    sampling.borderColor[0] = 100, sampling.borderColor[1] = -100;
    const hipTextureObject_t texture = texture_of(resource_of(arrays[shape]), sampling);
    for (int i = 0; i < 50; ++i) {
      float at[3];
      for (int axis = 0; axis < 3; ++axis)
        at[axis] = floor(random.between(-1.5, 2.5) * sizes[axis] * 8) / 8 /
                   (sampling.normalizedCoords ? sizes[axis] : 1);
      if (shape == stack) at[2] = i % 4 - 1;
      queries.push_back({texture, shape, at[0], at[1], at[2]});
      expected.push_back(shape == stack ? model(sampling, at, 2, at[2] >= 1 ? 32 : 0)
                                        : model(sampling, at, shape + 1, 0));
    }
  }
  const auto results = on_device<Fetch, float2>(queries);
  for (size_t i = 0; i < queries.size(); ++i) {
    if (results[i] != float2(expected[i], -expected[i]))
      CHECK_FAIL("setting %zu gives %g, not %g", i / 50, results[i].x, expected[i]);
    if (i % 50 == 0) CHECK_HIP(hipDestroyTextureObject(queries[i].texture));
  }
  for (hipArray_t array : arrays) CHECK_HIP(hipFreeArray(array));
}

struct Handles {
  hipTextureObject_t bytes, unit, srgb, halves, linear, pitched, cube, mipmap, viewed;
};

__global__ void formats(Handles h) {
  EXPECT(tex2D<char4>(h.bytes, 0, 0) == char4(-128, -127, 0, 127) &&
         tex2D<float4>(h.unit, 0, 0) == float4(-1, -1, 0, 1));
  EXPECT(fabsf(tex1D<float>(h.srgb, 0) - 0.2158605f) < 1e-6f && tex1D<float>(h.halves, 1) == 1.5f);
  EXPECT(tex1Dfetch<int>(h.linear, 5) == 5 && tex1Dfetch<int>(h.linear, 6) == 0 &&
         tex1Dfetch<int>(h.linear, -1) == 0);
  EXPECT(tex2D<int>(h.pitched, 9, 1) == 66 && tex2Dgather<int4>(h.pitched, 1, 1) == int4(64, 65, 1, 0));
  // Each face has four texels.
  EXPECT(texCubemap<int>(h.cube, 2, 1, 1) == 0 && texCubemap<int>(h.cube, -2, 1, 1) == 5 &&
         texCubemap<int>(h.cube, 1, 2, 1) == 11);
  EXPECT(texCubemap<int>(h.cube, 1, -2, 1) == 13 && texCubemap<int>(h.cube, -1, -1, 2) == 18 &&
         texCubemap<int>(h.cube, -1, -1, -2) == 23);
  // Level n holds 10n.
  EXPECT(tex2D<float>(h.mipmap, 0.5f, 0.5f) == 0 && tex2DLod<float>(h.mipmap, 0.5f, 0.5f, 1.25f) == 12.5f);
  EXPECT(tex2DLod<float>(h.mipmap, 0, 0, 9) == 30 &&
         tex2DGrad<float>(h.mipmap, 0, 0, {0.5f, 0}, {0, 0.125f}) == 20);
  EXPECT(tex2DLod<u32>(h.viewed, 0, 0, 0) == __float_as_uint(20));
}

texture<int> by_index;
texture<unsigned char, 2, hipReadModeNormalizedFloat> by_place;

__global__ void references(int fetched, float sampled) {
  EXPECT(tex1Dfetch(by_index, 1) == fetched && tex2D(by_place, 1, 0) == sampled);
}

void references(const int* counting) {
  const hipArray_t array = array_of<unsigned char>({2, 1, 0}, {0, 255});
  CHECK_HIP(hipBindTexture(nullptr, by_index, counting));
  CHECK_HIP(hipBindTextureToArray(by_place, array));
  references<<<1, 1>>>(1, 1);
  CHECK_HIP(hipBindTexture(nullptr, by_index, counting + 64, 8));
  CHECK_HIP(hipTexRefSetFilterMode(&by_place, hipFilterModeLinear));
  references<<<1, 1>>>(65, 0.5f);
  CHECK_KERNEL();
  hipArray_t bound;
  CHECK_HIP(hipTexRefGetArray(&bound, &by_place));
  CHECK_EQ(bound, array);
  CHECK_HIP(hipUnbindTexture(by_place));
  CHECK_ERROR(hipTexRefGetArray(&bound, &by_place), hipErrorInvalidValue);
  textureReference unknown = by_index;
  CHECK_ERROR(hipBindTextureToArray(&unknown, array, &unknown.channelDesc), hipErrorInvalidTexture);
}

int main() {
  modes();

  std::vector<int> counting;
  for (int i = 0; i < 128; ++i) counting.push_back(i);
  Buffer<int> memory(counting);
  const hipChannelFormatDesc ints = hipCreateChannelDesc<int>(), floats = hipCreateChannelDesc<float>();
  hipResourceDesc linear = {hipResourceTypeLinear}, pitched = {hipResourceTypePitch2D},
                  levels = {hipResourceTypeMipmappedArray};
  linear.res.linear = {memory.data, ints, 24};
  pitched.res.pitch2D = {memory.data, ints, 3, 2, 256};
  CHECK_HIP(hipMallocMipmappedArray(&levels.res.mipmap.mipmap, &floats, {8, 8, 0}, 10));
  for (u32 level = 0; level < 4; ++level) {
    hipArray_t array;
    CHECK_HIP(hipGetMipmappedArrayLevel(&array, levels.res.mipmap.mipmap, level));
    fill(array, {8u >> level, 8u >> level, 0}, std::vector<float>(64, 10 * level));
  }

  hipTextureDesc unit = {}, srgb, blended = {};
  unit.readMode = hipReadModeNormalizedFloat;
  srgb = unit, srgb.sRGB = 1;
  blended.normalizedCoords = 1, blended.mipmapFilterMode = hipFilterModeLinear,
  blended.maxMipmapLevelClamp = 8;
  const hipResourceViewDesc view = {hipResViewFormatUnsignedInt1, 8, 8, 0, 2, 3};
  const hipResourceDesc bytes = resource_of(array_of<char4>({1, 1, 0}, {{-128, -127, 0, 127}}));
  const Handles handles = {texture_of(bytes),
                           texture_of(bytes, unit),
                           texture_of(resource_of(array_of<unsigned char>({1, 0, 0}, {128})), srgb),
                           texture_of(resource_of(array_of<__half>({2, 0, 0}, {0.5, 1.5}))),
                           texture_of(linear),
                           texture_of(pitched),
                           texture_of(resource_of(array_of({2, 2, 6}, counting, hipArrayCubemap))),
                           texture_of(levels, blended),
                           texture_of(levels, {}, &view)};
  formats<<<1, 1>>>(handles);
  CHECK_KERNEL();

  hipResourceDesc resource;
  hipTextureDesc sampling;
  hipResourceViewDesc seen;
  CHECK_HIP(hipGetTextureObjectResourceDesc(&resource, handles.pitched));
  CHECK_HIP(hipGetTextureObjectTextureDesc(&sampling, handles.srgb));
  CHECK_HIP(hipGetTextureObjectResourceViewDesc(&seen, handles.viewed));
  CHECK(resource.res.pitch2D.pitchInBytes == 256 && resource.res.pitch2D.desc.x == 32 && sampling.sRGB &&
        seen.firstMipmapLevel == 2);

  references(memory.data);

  hipTextureObject_t refused;
  linear.res.linear.sizeInBytes = 516;
  CHECK_ERROR(hipCreateTextureObject(&refused, &linear, &unit, nullptr), hipErrorInvalidValue);
  CHECK_HIP(hipFreeMipmappedArray(levels.res.mipmap.mipmap));
  CHECK_ERROR(hipCreateTextureObject(&refused, &levels, &unit, nullptr), hipErrorInvalidValue);
  CHECK_HIP(hipDestroyTextureObject(handles.cube));
  CHECK_ERROR(hipDestroyTextureObject(handles.cube), hipErrorInvalidValue);
}
