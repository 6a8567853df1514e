// CUDA's runtime API where its types, values or structs differ from HIP's.
// DEVICES: once
#include <cuda.h>

#include <string.h>
#include <vector>

#include "check.h"

static_assert(!std::is_same_v<cudaError_t, CUresult>);
static_assert(std::is_same_v<cudaStream_t, CUstream> && std::is_same_v<cudaStream_t, CUstream_st*>);
static_assert(std::is_same_v<cudaTextureObject_t, unsigned long long>);
static_assert(std::is_same_v<CUdeviceptr, unsigned long long>);
static_assert(cudaErrorInvalidChannelDescriptor == 20 && cudaDevAttrMultiProcessorCount == 16);

__global__ void add(char unused, int* numbers, int amount) { numbers[threadIdx.x] += amount; }

__global__ void fetch(cudaTextureObject_t texture, float* out) { *out = tex2D<float>(texture, 1.5f, 1.5f); }

static int first(const int* numbers) {
  int value;
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_HIP(cudaMemcpy(&value, numbers, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static void errors() {
  CHECK(!strcmp(cudaGetErrorName(cudaSuccess), "cudaSuccess"));
  CHECK(!strcmp(cudaGetErrorName(cudaErrorMemoryAllocation), "cudaErrorMemoryAllocation"));
  CHECK(!strcmp(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument"));
  CHECK(!strcmp(cudaGetErrorName(cudaError_t(11)), "unrecognized error code"));
  for (int code = 0; code < 1000; code++) CHECK(!strstr(cudaGetErrorString(cudaError_t(code)), "hipError"));

  CHECK_ERROR(cudaSetDevice(1000), cudaErrorInvalidDevice);
  CHECK_ERROR(cudaPeekAtLastError(), cudaErrorInvalidDevice);
  CHECK_ERROR(cudaGetLastError(), cudaErrorInvalidDevice);
  void* nothing;
  cudaArray_t array;
  const cudaChannelFormatDesc three_channels = {32, 32, 32, 0, cudaChannelFormatKindFloat};
  unsigned flags;
  CHECK_ERROR(cudaMallocArray(&array, &three_channels, 4, 4), cudaErrorInvalidChannelDescriptor);
  CHECK_ERROR(cudaGetLastError(), cudaErrorInvalidChannelDescriptor);
  CHECK_HIP(cudaMallocManaged(&nothing, 0));
  CHECK_HIP(cudaFreeArray(nullptr));
  CHECK_HIP(cudaGetDeviceFlags(&flags));
  CHECK(flags & cudaDeviceMapHost);
  CUdevice device;
  CHECK_ERROR(cuDeviceGet(&device, 1000), CUDA_ERROR_INVALID_DEVICE);
  CHECK_HIP(cudaGetLastError());
}

static void properties() {
  cudaDeviceProp it;
  CHECK_HIP(cudaInitDevice(0, 0, 0));
  CHECK_HIP(cudaGetDeviceProperties(&it, 0));
  const std::pair<cudaDeviceAttr, int> expected[] = {
      {cudaDevAttrMultiProcessorCount, it.multiProcessorCount},
      {cudaDevAttrComputeCapabilityMajor, it.major},
      {cudaDevAttrWarpSize, 32},
      {cudaDevAttrMaxTexture2DLayeredLayers, it.maxTexture2DLayered[2]},
      {cudaDevAttrMaxSurface3DDepth, it.maxSurface3D[2]},
      {cudaDevAttrMaxSurfaceCubemapWidth, it.maxSurfaceCubemap},
      {cudaDevAttrMemoryPoolsSupported, it.memoryPoolsSupported},
  };
  int value;
  for (auto [attribute, number] : expected) {
    CHECK_HIP(cudaDeviceGetAttribute(&value, attribute, 0));
    CHECK_EQ(value, number);
  }
  CHECK_HIP(cudaRuntimeGetVersion(&value));
  CHECK_EQ(value, CUDART_VERSION);
  CHECK_HIP(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0));
  CHECK_HIP(cudaCtxResetPersistingL2Cache());
}

static void kernels(int* numbers, cudaStream_t stream) {
  cudaFuncAttributes attributes;
  CHECK_HIP(cudaFuncGetAttributes(&attributes, add));
  CHECK(attributes.maxThreadsPerBlock >= 32 && attributes.sharedSizeBytes == 0);
  size_t offset, size;
  CHECK_HIP(cudaFuncGetParamInfo((const void*)add, 2, &offset, &size));
  CHECK(offset == 16 && size == 4);
  CHECK_ERROR(cudaFuncGetParamInfo((const void*)add, 3, &offset, &size), cudaErrorInvalidValue);
  int blocks;
  CHECK_HIP(cudaOccupancyAvailableDynamicSMemPerBlock(&size, add, 1, 32));
  CHECK_HIP(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, size));
  CHECK(size > 0 && blocks >= 1);
  int threads = 0;
  CHECK_HIP(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, add, 0, 64));
  CHECK(blocks > 0 && threads == 64);
  CHECK_HIP(
      cudaOccupancyMaxPotentialBlockSizeVariableSMem(&blocks, &threads, add, [](int n) { return n; }, 32));
  CHECK(blocks > 0 && threads == 32);

  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, 4, 0, stream, &overlap, 1};
  CHECK_HIP(cudaMemsetAsync(numbers, 0, 16, stream));
  CHECK_HIP(cudaLaunchKernelEx(&config, add, 0, numbers, 3));
  add<<<1, 4, 0, stream>>>(0, numbers, 4);
  CHECK_EQ(first(numbers), 7);

  cudaStreamAttrValue set = {}, got;
  set.accessPolicyWindow = {numbers, 0, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  CHECK_HIP(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &set));
  CHECK_HIP(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &got));
  CHECK_EQ(got.accessPolicyWindow.hitRatio, 0.5f);
}

static void graphs(int* numbers, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphNode_t fill, launch;
  CHECK_HIP(cudaGraphCreate(&graph, 0));
  const cudaMemsetParams fives = {numbers, 0, 5, 4, 4, 1};
  CHECK_HIP(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &fives));
  char unused = 0;
  int amount = 2;
  void* arguments[] = {&unused, &numbers, &amount};
  cudaGraphNodeParams node = {cudaGraphNodeTypeKernel};
  node.kernel.func = (void*)add;
  node.kernel.gridDim = 1;
  node.kernel.blockDim = 4;
  node.kernel.kernelParams = arguments;
  CHECK_HIP(cudaGraphAddNode(&launch, graph, &fill, nullptr, 1, &node));
  cudaKernelNodeParams read;
  CHECK_HIP(cudaGraphKernelNodeGetParams(launch, &read));
  CHECK(read.blockDim.x == 4 && read.gridDim.x == 1 && read.func == (void*)add);

  cudaGraphNode_t from, to;
  cudaGraphEdgeData edge;
  size_t count = 1;
  memset(&edge, 1, sizeof edge);
  CHECK_HIP(cudaGraphGetEdges(graph, &from, &to, &edge, &count));
  CHECK(from == fill && to == launch && edge.type == cudaGraphDependencyTypeDefault);

  cudaGraphExec_t exec;
  cudaGraphInstantiateParams how = {};
  how.result_out = cudaGraphInstantiateError;
  CHECK_HIP(cudaGraphInstantiateWithParams(&exec, graph, &how));
  CHECK_EQ(how.result_out, cudaGraphInstantiateSuccess);
  CHECK_HIP(cudaGraphLaunch(exec, stream));
  CHECK_EQ(first(numbers), 7);

  amount = 10;
  cudaGraphExecUpdateResultInfo update;
  CHECK_HIP(cudaGraphNodeSetParams(launch, &node));
  CHECK_HIP(cudaGraphExecUpdate(exec, graph, &update));
  CHECK_HIP(cudaGraphLaunch(exec, stream));
  CHECK_EQ(first(numbers), 15);
  CHECK_HIP(cudaGraphAddEmptyNode(&to, graph, &launch, 1));
  CHECK_ERROR(cudaGraphExecUpdate(exec, graph, &update), cudaErrorGraphExecUpdateFailure);
  CHECK_EQ(update.result, cudaGraphExecUpdateErrorTopologyChanged);

  cudaStreamCaptureStatus status;
  const cudaGraphNode_t* frontier;
  const cudaGraphEdgeData* edges;
  CHECK_HIP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 4, 0, stream>>>(0, numbers, 1);
  CHECK_HIP(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &frontier, &edges, &count));
  CHECK(status == cudaStreamCaptureStatusActive && count == 1);
  CHECK_HIP(cudaStreamEndCapture(stream, &graph));
}

static void textures(float* out, cudaStream_t stream) {
  const float texels[] = {1, 2, 3, 4};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource = {cudaResourceTypeArray};
  CHECK_HIP(cudaMallocArray(&resource.res.array.array, &format, 2, 2));
  CHECK_HIP(cudaMemcpy2DToArrayAsync(resource.res.array.array, 0, 0, texels, 8, 8, 2, cudaMemcpyHostToDevice,
                                     stream));
  cudaTextureDesc sampling = {}, read;
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture;
  CHECK_HIP(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  CHECK_HIP(cudaGetTextureObjectTextureDesc(&read, texture));
  CHECK_EQ(read.filterMode, cudaFilterModeLinear);
  float value;
  fetch<<<1, 1, 0, stream>>>(texture, out);
  CHECK_HIP(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDefault));
  CHECK_EQ(value, 4);
}

int main() {
  CHECK_HIP(cudaFree(nullptr));
  errors();
  properties();
  int* numbers;
  cudaStream_t stream;
  CHECK_HIP(cudaMalloc(&numbers, 16));
  CHECK_HIP(cudaStreamCreate(&stream));

  cudaPointerAttributes attributes;
  CHECK_HIP(cudaPointerGetAttributes(&attributes, numbers));
  CHECK(attributes.type == cudaMemoryTypeDevice && attributes.devicePointer == numbers);
  CHECK_HIP(cudaPointerGetAttributes(&attributes, &stream));
  CHECK_EQ(attributes.type, cudaMemoryTypeUnregistered);

  kernels(numbers, stream);
  graphs(numbers, stream);
  textures((float*)numbers, stream);

  // A context that comes and goes takes nothing from the runtime API.
  CUcontext primary, own, current;
  CHECK_HIP(cudaMemset(numbers, 1, 4));
  CHECK_HIP(cuCtxGetCurrent(&primary));
  CHECK_HIP(cuCtxCreate(&own, nullptr, 0, 0));
  CHECK_HIP(cuCtxDestroy(own));
  CHECK_HIP(cuCtxGetCurrent(&current));
  CHECK(primary && primary != own && current == primary);
  CHECK_EQ(first(numbers), 0x01010101);
}
