// Arrays: their shapes and queries, every kind of copy, surfaces, the driver-style calls and bad arguments.
// RUN:
// RUN: [intel] ROSEHIP_MEMORY=buffers
#include "support.h"

#include <numeric>

const hipChannelFormatDesc ints = hipCreateChannelDesc<int>();
constexpr size_t row = 4 * sizeof(int);

void copies() {
  int in[12], out[12] = {};
  std::iota(in, in + 12, 1);
  hipArray_t plane, other;
  CHECK_HIP(hipMallocArray(&plane, &ints, 4, 3));
  const HIP_ARRAY_DESCRIPTOR same = {4, 3, HIP_AD_FORMAT_SIGNED_INT32, 1};
  CHECK_HIP(hipArrayCreate(&other, &same));

  CHECK_HIP(hipMemcpyToArray(plane, 0, 0, in, sizeof in, hipMemcpyHostToDevice));
  CHECK_HIP(hipMemcpy2DToArray(other, 0, 0, out, row, row, 3, hipMemcpyHostToDevice));
  CHECK_HIP(hipMemcpy2DArrayToArray(other, 8, 1, plane, 4, 0, 8, 2, hipMemcpyDeviceToDevice));
  CHECK_HIP(hipMemcpy2DToArrayAsync(other, 0, 1, in + 8, 8, 4, 2, hipMemcpyHostToDevice));
  CHECK_HIP(hipMemcpy2DFromArray(out, row, other, 0, 0, row, 3, hipMemcpyDeviceToHost));
  CHECK(std::vector(out, out + 12) == std::vector{0, 0, 0, 0, 9, 0, 2, 3, 11, 0, 6, 7});

  Buffer<int> word(1);
  CHECK_HIP(hipMemcpyHtoA(other, 0, in + 11, 4));
  CHECK_HIP(hipMemcpyHtoAAsync(other, 4, in + 9, 4, nullptr));
  CHECK_HIP(hipMemcpyAtoA(other, 8, plane, 12, 4));
  CHECK_HIP(hipMemcpyAtoD(word.data, plane, 4, 4));
  CHECK_HIP(hipMemcpyDtoA(other, 12, word.data, 4));
  CHECK_HIP(hipMemcpyAtoHAsync(out, other, 0, 8, nullptr));
  CHECK_HIP(hipMemcpy2DFromArrayAsync(out + 2, 4, other, 8, 0, 4, 1, hipMemcpyDeviceToHost));
  CHECK_HIP(hipMemcpyAtoH(out + 3, other, 12, 4));
  CHECK_HIP(hipMemcpyFromArray(out + 4, plane, 12, 1, 8, hipMemcpyDeviceToHost));
  CHECK(std::vector(out, out + 6) == std::vector{12, 10, 4, 2, 8, 9});

  CHECK_ERROR(hipMemcpy2DToArray(plane, 4, 0, in, row, row, 1, hipMemcpyHostToDevice), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy2DToArray(plane, 0, ~size_t(0), in, row, row, 2, hipMemcpyHostToDevice),
              hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpyFromArray(out, plane, 4, 2, row, hipMemcpyDeviceToHost), hipErrorInvalidValue);
  CHECK_HIP(hipArrayDestroy(other));
  CHECK_ERROR(hipMemcpy2DFromArray(out, row, other, 0, 0, row, 1, hipMemcpyDeviceToHost),
              hipErrorInvalidHandle);
  CHECK_ERROR(hipFreeArray(other), hipErrorContextIsDestroyed);
  CHECK_HIP(hipFreeArray(plane));
}

void shapes() {
  hipArray_t array;
  for (hipChannelFormatDesc format : {hipCreateChannelDesc<int3>(), hipCreateChannelDesc<double>(),
                                      hipCreateChannelDesc(8, 16, 0, 0, hipChannelFormatKindSigned),
                                      hipCreateChannelDesc(8, 0, 0, 0, hipChannelFormatKindFloat)}) {
    CHECK_ERROR(hipMallocArray(&array, &format, 4), hipErrorInvalidValue);
  }
  for (hipExtent extent : {hipExtent{0, 1, 1}, {4, 0, 4}, {~size_t(0), 2, 2}})
    CHECK_ERROR(hipMalloc3DArray(&array, &ints, extent, 0), hipErrorInvalidValue);
  CHECK_ERROR(hipMalloc3DArray(&array, &ints, {4, 2, 6}, hipArrayCubemap), hipErrorInvalidValue);

  HIP_ARRAY3D_DESCRIPTOR asked = {9, 4, 3, HIP_AD_FORMAT_HALF, 2, hipArrayLayered}, whole;
  HIP_ARRAY_DESCRIPTOR flat;
  hipChannelFormatDesc format;
  hipExtent extent;
  hipMipmappedArray_t mipmap;
  CHECK_HIP(hipMipmappedArrayCreate(&mipmap, &asked, 4));
  CHECK_HIP(hipMipmappedArrayGetLevel(&array, mipmap, 3));
  CHECK_HIP(hipArray3DGetDescriptor(&whole, array));
  CHECK_HIP(hipArrayGetDescriptor(&flat, array));
  CHECK_HIP(hipArrayGetInfo(nullptr, &extent, nullptr, array));
  CHECK_HIP(hipGetChannelDesc(&format, array));
  CHECK(whole.Flags == hipArrayLayered && flat.Format == HIP_AD_FORMAT_HALF && format.y == 16 &&
        format.z == 0);
  CHECK(extent.width == 1 && extent.height == 1 && extent.depth == 3);
  CHECK_ERROR(hipFreeArray(array), hipErrorInvalidValue);
  CHECK_ERROR(hipMipmappedArrayGetLevel(&array, mipmap, 4), hipErrorInvalidValue);
  CHECK_HIP(hipMipmappedArrayDestroy(mipmap));
}

__global__ void write_surface(hipSurfaceObject_t surface) {
  surf3Dwrite(int(100 * threadIdx.z + 10 * threadIdx.y + threadIdx.x), surface, 4 * threadIdx.x, threadIdx.y,
              threadIdx.z);
}

__global__ void read_back(hipSurfaceObject_t surface, hipTextureObject_t texture) {
  int2 pair;
  surf2DLayeredread(&pair, surface, 8, 2, 1);
  EXPECT(pair == int2(122, 123) && surf2Dread<int>(surface, 0, 1) == 10 && surf1Dread<int>(surface, 16) == 0);
  EXPECT(surf3Dread<int>(surface, 99, -1, 9, hipBoundaryModeClamp) == 103 &&
         tex3D<int>(texture, 1.25f, 0.9f, 0.5f) == 121);
}

void surfaces() {
  const HIP_ARRAY3D_DESCRIPTOR shape = {4, 3, 2, HIP_AD_FORMAT_SIGNED_INT32, 1, hipArraySurfaceLoadStore};
  hipResourceDesc resource = {};
  CHECK_HIP(hipArray3DCreate(&resource.res.array.array, &shape));
  hipSurfaceObject_t surface;
  CHECK_HIP(hipCreateSurfaceObject(&surface, &resource));

  HIP_RESOURCE_DESC same = {HIP_RESOURCE_TYPE_ARRAY, {{resource.res.array.array}}};
  HIP_TEXTURE_DESC sampling = {};
  sampling.flags = HIP_TRSF_READ_AS_INTEGER | HIP_TRSF_NORMALIZED_COORDINATES;
  HIP_RESOURCE_VIEW_DESC view = {HIP_RES_VIEW_FORMAT_SINT_1X32, 4, 3, 2};
  hipTextureObject_t texture;
  CHECK_HIP(hipTexObjectCreate(&texture, &same, &sampling, &view));
  same = {}, sampling = {}, view = {};
  CHECK_HIP(hipTexObjectGetResourceDesc(&same, texture));
  CHECK_HIP(hipTexObjectGetTextureDesc(&sampling, texture));
  CHECK_HIP(hipTexObjectGetResourceViewDesc(&view, texture));
  CHECK(same.res.array.hArray == resource.res.array.array && sampling.flags == 3 && view.height == 3);

  // The block is larger than the array, and the objects go while the kernels are still queued.
  write_surface<<<1, dim3(5, 4, 3)>>>(surface);
  read_back<<<1, 1>>>(surface, texture);
  CHECK_HIP(hipDestroySurfaceObject(surface));
  CHECK_HIP(hipTexObjectDestroy(texture));
  CHECK_KERNEL();

  CHECK_HIP(hipDeviceReset());
  CHECK_ERROR(hipCreateSurfaceObject(&surface, &resource), hipErrorContextIsDestroyed);
}

int main() {
  copies();
  shapes();
  CHECK_ERROR(hipGetLastError(), hipErrorInvalidValue);
  surfaces();
}
