// Two drivers as two devices, or our CPU device twice: their order, their own variables, and copies, events
// and graphs between them.
// DEVICES: intel cpu
// RUN: [intel] OCL_ICD_VENDORS=${TEST_ALL_VENDORS} ROSEHIP_DEVICES=all HIP_VISIBLE_DEVICES=0,1
// RUN: [intel] OCL_ICD_VENDORS=${TEST_ALL_VENDORS} ROSEHIP_DEVICES=all CUDA_VISIBLE_DEVICES=1,0,7,2 ROSEHIP_MEMORY=buffers
// RUN: [cpu] ROSEHIP_CPU_DEVICES=2
// RUN: [cpu] ROSEHIP_CPU_DEVICES=4 HIP_VISIBLE_DEVICES=3,1
#include "graph_support.h"

__device__ int variable = 1;

static void delay(hipStream_t stream) {
  auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
  CHECK_HIP(hipLaunchHostFunc(stream, sleep, nullptr));
}

static void peer_access(int* remote) {
  int can, supported;
  CHECK_HIP(hipDeviceCanAccessPeer(&can, 0, 0));
  CHECK(!can);
  CHECK_HIP(hipDeviceCanAccessPeer(&can, 0, 1));
  CHECK_HIP(hipDeviceGetP2PAttribute(&supported, hipDevP2PAttrAccessSupported, 0, 1));
  CHECK_EQ(can, supported);
  CHECK_ERROR(hipDeviceDisablePeerAccess(1), hipErrorPeerAccessNotEnabled);
  CHECK_ERROR(hipDeviceEnablePeerAccess(1, 0), can ? hipSuccess : hipErrorInvalidDevice);
  if (!can) return;
  hipCtx_t peer;
  CHECK_HIP(hipDevicePrimaryCtxRetain(&peer, 1));
  CHECK_ERROR(hipCtxEnablePeerAccess(peer, 0), hipErrorPeerAccessAlreadyEnabled);
  int before = fetch(remote);
  // A copy follows the current device's null stream, whoever owns the memory.
  delay(0);
  append_digit<<<1, 1>>>(remote, 9);
  CHECK_EQ(fetch(remote), 10 * before + 9);
  CHECK_HIP(hipCtxDisablePeerAccess(peer));
  CHECK_HIP(hipCtxEnablePeerAccess(peer, 0));
  CHECK_HIP(hipDeviceDisablePeerAccess(1));

  hipMemPool_t pool;
  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 1}, hipMemAccessFlagsProtReadWrite};
  hipMemAccessFlags flags;
  CHECK_HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  CHECK_HIP(hipMemPoolSetAccess(pool, &access, 1));
  CHECK_HIP(hipMemPoolGetAccess(&flags, pool, &access.location));
  CHECK_EQ(flags, access.flags);
}

int main() {
  int count;
  CHECK_HIP(hipGetDeviceCount(&count));
  CHECK_EQ(count, 2);
  int *number[2], *symbol[2];
  hipStream_t stream[2];
  hipEvent_t event[2];
  for (int device : {1, 0}) {
    CHECK_HIP(hipSetDevice(device));
    number[device] = new_zeroed<int>();
    stream[device] = new_stream();
    event[device] = new_event();
    CHECK_HIP(hipGetSymbolAddress((void**)&symbol[device], variable));
    append_digit<<<1, 1>>>(symbol[device], device);
  }
  CHECK(fetch(symbol[0]) == 10 && fetch(symbol[1]) == 11);
  CHECK_ERROR(hipEventRecord(event[1], stream[0]), hipErrorInvalidHandle);

  {
    Gate gate(stream[0]);
    append_digit<<<1, 1, 0, stream[0]>>>(number[0], 1);
    CHECK_HIP(hipMemcpyPeerAsync(number[1], 1, number[0], 0, 4, stream[0]));
    CHECK_HIP(hipEventRecord(event[0], stream[0]));
    CHECK_HIP(hipStreamWaitEvent(stream[1], event[0]));
    append_digit<<<1, 1, 0, stream[1]>>>(number[1], 2);
  }
  CHECK_HIP(hipMemcpyPeer(number[0], 0, number[1], 1, 4));
  append_digit<<<1, 1>>>(number[0], 3);
  CHECK_EQ(fetch(number[0]), 123);
  hipMemcpy3DPeerParms box = {0, {}, {number[0], 2, 2, 2}, 0, 0, {}, {number[1], 2, 2, 2}, 1, {1, 2, 1}};
  CHECK_HIP(hipMemcpy3DPeer(&box));
  CHECK_EQ(fetch(number[1]), 123);
  CHECK_HIP(hipMemsetAsync(number[1], 0, 4, stream[0]));
  CHECK_HIP(hipMemcpy3DPeerAsync(&box, stream[0]));
  CHECK_HIP(hipStreamSynchronize(stream[0]));
  CHECK_EQ(fetch(number[1]), 123);

  hipGraph_t graph;
  CHECK_HIP(hipStreamBeginCapture(stream[0], hipStreamCaptureModeGlobal));
  CHECK_HIP(hipEventRecord(event[0], stream[0]));
  CHECK_HIP(hipStreamWaitEvent(stream[1], event[0]));
  append_digit<<<1, 1, 0, stream[1]>>>(number[1], 4);
  CHECK_HIP(hipEventRecord(event[1], stream[1]));
  CHECK_HIP(hipStreamWaitEvent(stream[0], event[1]));
  CHECK_HIP(hipMemcpyAsync(number[0], number[1], 4, hipMemcpyDefault, stream[0]));
  append_digit<<<1, 1, 0, stream[0]>>>(number[0], 5);
  CHECK_HIP(hipStreamEndCapture(stream[0], &graph));
  CHECK_EQ(outcome(graph, number[0]), 12345);

  peer_access(number[1]);

  // A reset completes the copies to another device, and releases that device's streams unharmed.
  delay(stream[0]);
  CHECK_HIP(hipMemcpyPeerAsync(number[1], 1, number[0], 0, 4, stream[0]));
  CHECK_HIP(hipEventRecord(event[0], stream[0]));
  CHECK_HIP(hipStreamWaitEvent(stream[1], event[0]));
  append_digit<<<1, 1, 0, stream[1]>>>(number[1], 6);
  CHECK_HIP(hipDeviceReset());
  CHECK_HIP(hipStreamSynchronize(stream[1]));
  CHECK_EQ(fetch(number[1]), 123456);
  CHECK_EQ(fetch(symbol[1]), 11);
}
