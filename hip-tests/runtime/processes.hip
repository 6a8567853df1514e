// Events, memory and pools that two processes share. Memory needs a device that uses the host's pages.
// RUN:
// RUN: [intel] ROSEHIP_MEMORY=buffers
#include "support.h"
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Handles {
  hipIpcEventHandle_t event;
  hipIpcMemHandle_t memory;
  hipMemPoolPtrExportData pooled;
};

const auto descriptor_kind = hipMemHandleTypePosixFileDescriptor;

static bool shares_memory() { return attribute(hipDeviceAttributeVirtualMemoryManagementSupported); }

static bool shares_pools() {
  return attribute(hipDeviceAttributeMemoryPoolSupportedHandleTypes) & descriptor_kind;
}

static hipError_t create_pool(hipMemPool_t* pool) {
  hipMemPoolProps properties = {};
  properties.allocType = hipMemAllocationTypePinned;
  properties.handleTypes = descriptor_kind;
  properties.location = {hipMemLocationTypeDevice, 0};
  return hipMemPoolCreate(pool, &properties);
}

// The handles, with the pool's descriptor beside them.
struct Message {
  Handles handles = {};
  iovec data = {&handles, sizeof handles};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {nullptr, 0, &data, 1, control, sizeof control, 0};

  Message() {
    cmsghdr* first = CMSG_FIRSTHDR(&header);
    first->cmsg_len = CMSG_LEN(sizeof(int));
    first->cmsg_level = SOL_SOCKET;
    first->cmsg_type = SCM_RIGHTS;
  }

  int* descriptor() { return (int*)CMSG_DATA(CMSG_FIRSTHDR(&header)); }
};

static void importer(int socket) {
  Message message;
  CHECK_EQ(recvmsg(socket, &message.header, 0), sizeof(Handles));
  hipEvent_t event;
  CHECK_HIP(hipIpcOpenEventHandle(&event, message.handles.event));
  CHECK_ERROR(hipEventQuery(event), hipErrorNotReady);
  CHECK_HIP(hipStreamWaitEvent(0, event));
  if (shares_memory()) {
    int *memory, *again, *pooled;
    hipMemPool_t pool;
    CHECK_HIP(hipIpcOpenMemHandle((void**)&memory, message.handles.memory, hipIpcMemLazyEnablePeerAccess));
    CHECK_HIP(hipIpcOpenMemHandle((void**)&again, message.handles.memory, hipIpcMemLazyEnablePeerAccess));
    CHECK_EQ(again, memory);
    append_digit<<<1, 1>>>(memory, 3);
    CHECK_ERROR(hipMemset(memory, 0, 5), hipErrorInvalidValue);
    if (shares_pools()) {
      CHECK_HIP(hipMemPoolImportFromShareableHandle(&pool, (void*)(size_t)*message.descriptor(),
                                                    descriptor_kind, 0));
      CHECK_HIP(hipMemPoolImportPointer((void**)&pooled, pool, &message.handles.pooled));
      CHECK_HIP(hipMemcpyAsync(pooled, memory, 4, hipMemcpyDeviceToDevice));
      CHECK_HIP(hipFreeAsync(pooled, 0));
    }
    CHECK_HIP(hipIpcCloseMemHandle(memory));
    CHECK_HIP(hipIpcCloseMemHandle(memory));
    CHECK_ERROR(hipIpcCloseMemHandle(memory), hipErrorInvalidValue);
    CHECK_ERROR(hipIpcOpenMemHandle((void**)&memory, {}, 0), hipErrorInvalidValue);
  }
  CHECK_ERROR(hipStreamQuery(0), hipErrorNotReady);
  CHECK_HIP(hipEventRecord(event));
  CHECK_EQ(write(socket, "", 1), 1);
  CHECK_HIP(hipDeviceSynchronize());
}

static void exporter(int socket) {
  Message message;
  int *neighbour = new_zeroed<int>(), *memory = new_zeroed<int>(), *pooled = nullptr;
  append_digit<<<1, 1>>>(neighbour, 7);
  append_digit<<<1, 1>>>(memory, 1);
  hipMemPool_t pool;
  if (shares_memory()) {
    CHECK_HIP(hipIpcGetMemHandle(&message.handles.memory, memory));
    CHECK_ERROR(hipIpcOpenMemHandle((void**)&pooled, message.handles.memory, 0), hipErrorInvalidContext);
  } else {
    CHECK_ERROR(hipIpcGetMemHandle(&message.handles.memory, memory), hipErrorNotSupported);
  }
  if (shares_pools()) {
    CHECK_HIP(create_pool(&pool));
    CHECK_HIP(hipMallocFromPoolAsync(&pooled, 4, pool, 0));
    CHECK_HIP(hipMemPoolExportToShareableHandle(message.descriptor(), pool, descriptor_kind, 0));
    CHECK_HIP(hipMemPoolExportPointer(&message.handles.pooled, pooled));
    // The exporter may import too, and only the low half of the handle counts.
    hipMemPool_t own;
    int* alias;
    CHECK_HIP(hipMemPoolImportFromShareableHandle(&own, (void*)(1ul << 60 | *message.descriptor()),
                                                  descriptor_kind, 0));
    CHECK_HIP(hipMemPoolImportPointer((void**)&alias, own, &message.handles.pooled));
    CHECK_HIP(hipMemset(alias, 1, 4));
    CHECK_EQ(fetch(pooled), 0x01010101);
  } else {
    CHECK_ERROR(create_pool(&pool), hipErrorNotSupported);
    message.header.msg_controllen = 0;
  }
  hipEvent_t event = new_event(hipEventInterprocess | hipEventDisableTiming);
  CHECK_HIP(hipIpcGetEventHandle(&message.handles.event, event));
  CHECK_ERROR(hipIpcGetEventHandle(&message.handles.event, new_event()), hipErrorInvalidValue);
  Gate gate(0);
  append_digit<<<1, 1>>>(memory, 2);
  CHECK_HIP(hipEventRecord(event));
  CHECK_EQ(sendmsg(socket, &message.header, 0), sizeof(Handles));
  char recorded;
  CHECK_EQ(read(socket, &recorded, 1), 1);
  gate.open();
  CHECK_HIP(hipEventSynchronize(event));
  CHECK_EQ(fetch(neighbour), 7);
  CHECK_EQ(fetch(memory), shares_memory() ? 123 : 12);
  CHECK(!pooled || fetch(pooled) == 123);
}

int main() {
  int sockets[2], status;
  CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
  bool is_child = fork() == 0;
  close(sockets[!is_child]);
  if (is_child) return importer(sockets[1]), 0;
  exporter(sockets[0]);
  CHECK(wait(&status) > 0 && status == 0);
}
