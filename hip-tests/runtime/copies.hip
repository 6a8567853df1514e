// Copies and fills of every shape between every kind of memory, against a model on the host.
// RUN:
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "support.h"
#include <numeric>
#include <random>

using Bytes = std::vector<unsigned char>;
static std::mt19937 generator(1);
static size_t below(size_t limit) { return generator() % limit; }

const size_t pitch = 48, rows = 6, slices = 5, size = pitch * rows * slices;

// Some memory, and what it should hold.
struct Memory {
  unsigned char* start;
  bool pageable;
  Bytes model = Bytes(size);

  hipPitchedPtr pitched() const { return make_hipPitchedPtr(start, pitch, pitch, rows); }
};

static size_t offset_of(hipPos at) { return (at.z * rows + at.y) * pitch + at.x; }

template <class Visit> static void for_each_byte(hipExtent extent, Visit visit) {
  for (size_t z = 0; z < extent.depth; z++)
    for (size_t y = 0; y < extent.height; y++)
      for (size_t x = 0; x < extent.width; x++) visit(offset_of({x, y, z}));
}

static hipPos place(hipExtent extent) {
  return {below(pitch - extent.width + 1), below(rows - extent.height + 1), below(slices - extent.depth + 1)};
}

static void random_copy(Memory& to, const Memory& from, hipStream_t stream, bool async) {
  int form = below(8);
  hipExtent extent = {1 + below(pitch), form < 2 ? 1 : 1 + below(rows), form < 4 ? 1 : 1 + below(slices)};
  hipPos to_at = place(extent), from_at = place(extent);
  unsigned char *target = to.start + offset_of(to_at), *source = from.start + offset_of(from_at);
  const hipMemcpyKind kind = hipMemcpyDefault;
  const hipMemoryType any = hipMemoryTypeUnified;
  size_t width = extent.width, height = extent.height;
  hip_Memcpy2D plane = {0, 0, any, 0, source, 0, pitch, 0, 0, any, 0, target, 0, pitch, width, height};
  hipMemcpy3DParms box = {0, from_at, from.pitched(), 0, to_at, to.pitched(), extent, kind};
  HIP_MEMCPY3D driver_box = {from_at.x, from_at.y, from_at.z, 0,       any,     0,      from.start,  0,
                             pitch,     rows,      to_at.x,   to_at.y, to_at.z, 0,      any,         0,
                             to.start,  0,         pitch,     rows,    width,   height, extent.depth};
  hipMemcpy3DBatchOp batch = {};
  batch.src.type = batch.dst.type = hipMemcpyOperandTypePointer;
  batch.src.op.ptr = {source, pitch, rows, {}};
  batch.dst.op.ptr = {target, pitch, rows, {}};
  batch.extent = extent;
  switch (form) {
  case 0:
    CHECK_HIP(async ? hipMemcpyAsync(target, source, width, kind, stream)
                    : hipMemcpy(target, source, width, kind));
    break;
  case 1:
    CHECK_HIP(async ? hipMemcpyBatchAsync((void**)&target, (void**)&source, &width, 1, 0, 0, 0, 0, stream)
                    : hipMemcpyWithStream(target, source, width, kind, stream));
    break;
  case 2:
    CHECK_HIP(async ? hipMemcpy2DAsync(target, pitch, source, pitch, width, height, kind, stream)
                    : hipMemcpy2D(target, pitch, source, pitch, width, height, kind));
    break;
  case 3:
    CHECK_HIP(async      ? hipMemcpyParam2DAsync(&plane, stream)
              : below(2) ? hipMemcpyParam2D(&plane)
                         : hipDrvMemcpy2DUnaligned(&plane));
    break;
  case 4: CHECK_HIP(async ? hipDrvMemcpy3DAsync(&driver_box, stream) : hipDrvMemcpy3D(&driver_box)); break;
  case 5: CHECK_HIP(hipMemcpy3DBatchAsync(1, &batch, nullptr, 0, stream)); break;
  default: CHECK_HIP(async ? hipMemcpy3DAsync(&box, stream) : hipMemcpy3D(&box));
  }
  for_each_byte(extent,
                [&](size_t at) { to.model[offset_of(to_at) + at] = from.model[offset_of(from_at) + at]; });
}

static void random_fill(Memory& to, hipStream_t s, bool async) {
  int form = below(9);
  size_t element = form >= 7 ? 4 : form >= 5 ? 2 : 1, count = 1 + below(pitch / element);
  size_t height = form % 2 ? 1 : 1 + below(rows);
  hipExtent extent = {count * element, height, form == 0 ? 1 + below(slices) : 1};
  hipPos at = place(extent);
  at.x -= at.x % element;
  unsigned char* p = to.start + offset_of(at);
  unsigned v = generator();
  hipPitchedPtr box = make_hipPitchedPtr(p, pitch, pitch, rows);
  switch (form) {
  case 0: CHECK_HIP(async ? hipMemset3DAsync(box, v, extent, s) : hipMemset3D(box, v, extent)); break;
  case 1: CHECK_HIP(async ? hipMemsetAsync(p, v, count, s) : hipMemset(p, v, count)); break;
  case 2:
    CHECK_HIP(async ? hipMemset2DAsync(p, pitch, v, count, height, s)
                    : hipMemset2D(p, pitch, v, count, height));
    break;
  case 3: CHECK_HIP(async ? hipMemsetD8Async(p, v, count, s) : hipMemsetD8(p, v, count)); break;
  case 4:
    CHECK_HIP(async ? hipMemsetD2D8Async(p, pitch, v, count, height, s)
                    : hipMemsetD2D8(p, pitch, v, count, height));
    break;
  case 5: CHECK_HIP(async ? hipMemsetD16Async(p, v, count, s) : hipMemsetD16(p, v, count)); break;
  case 6:
    CHECK_HIP(async ? hipMemsetD2D16Async(p, pitch, v, count, height, s)
                    : hipMemsetD2D16(p, pitch, v, count, height));
    break;
  case 7: CHECK_HIP(async ? hipMemsetD32Async(p, v, count, s) : hipMemsetD32(p, v, count)); break;
  case 8:
    CHECK_HIP(async ? hipMemsetD2D32Async(p, pitch, v, count, height, s)
                    : hipMemsetD2D32(p, pitch, v, count, height));
  }
  for_each_byte(extent, [&](size_t byte) { to.model[offset_of(at) + byte] = v >> 8 * (byte % element); });
}

// The calls without a stream use the null stream, which a blocking stream follows. So all run in order.
static void against_model() {
  Bytes pageable(size), registered(size);
  Memory all[6] = {{pageable.data(), true}, {registered.data(), false}, {}, {}, {}, {}};
  CHECK_HIP(hipHostRegister(all[1].start, size, 0));
  CHECK_HIP(hipHostMalloc(&all[2].start, size));
  CHECK_HIP(hipMallocManaged(&all[3].start, size));
  CHECK_HIP(hipMalloc(&all[4].start, size));
  CHECK_HIP(hipMalloc(&all[5].start, size));
  for (Memory& memory : all) {
    for (auto& byte : memory.model) byte = generator();
    CHECK_HIP(hipMemcpy(memory.start, memory.model.data(), size, hipMemcpyDefault));
  }
  hipStream_t stream = new_stream();
  int* busy = new_zeroed<int>();
  for (int step = 0; step < 1500; step++) {
    // Copies take other paths when their stream has work.
    if (below(2)) append_digit<<<1, 1, 0, stream>>>(busy, 0);
    size_t to = below(6), from = below(6);
    if (to != from)
      random_copy(all[to], all[from], stream, below(3));
    else if (!all[to].pageable)
      random_fill(all[to], stream, below(3));
    if (step % 20 == 0)
      for (Memory& memory : all) CHECK(fetch_all(memory.start, size) == memory.model);
  }
  CHECK_HIP(hipHostUnregister(all[1].start));
}

static void large_and_overlapping() {
  const size_t count = (9 << 20) / 4 + 3, bytes = 4 * count;
  std::vector<int> values(count), back(count);
  std::iota(values.begin(), values.end(), 0);
  int *first = new_zeroed<int>(count + 1), *second = new_zeroed<int>(count);
  CHECK_HIP(hipMemcpyHtoD(first, values.data(), bytes));
  CHECK_HIP(hipMemcpyDtoD(first + 1, first, bytes));
  CHECK_HIP(hipMemcpyDtoDAsync(second, first + 1, bytes, 0));
  CHECK_HIP(hipMemcpyDtoH(back.data(), second, bytes));
  CHECK(back == values);
}

static void registered_source_is_read_in_order() {
  static int source = 1;
  int* device = new_zeroed<int>();
  hipStream_t stream = new_stream();
  CHECK_HIP(hipHostRegister(&source, 4, 0));
  const auto write_late = [](void*) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    source = 2;
  };
  CHECK_HIP(hipLaunchHostFunc(stream, write_late, nullptr));
  CHECK_HIP(hipMemcpyHtoDAsync(device, &source, 4, stream));
  CHECK_EQ(fetch(device), 2);
  CHECK_HIP(hipHostUnregister(&source));
}

static void small_pageable_box_does_not_wait() {
  if (!attribute(hipDeviceAttributeConcurrentManagedAccess)) return;
  int *device = new_zeroed<int>(2), source[] = {1, 2, 3, 4};
  hipStream_t stream = new_stream();
  Gate gate(stream);
  CHECK_HIP(hipMemcpy2DAsync(device, 4, source, 8, 4, 2, hipMemcpyHostToDevice, stream));
  source[0] = source[2] = 0;
  gate.open();
  CHECK(fetch_all(device, 2) == std::vector<int>({1, 3}));
}

// The source may be reused as soon as the call returns, and a pageable target is filled by then.
static void pageable_async() {
  int* device = new_zeroed<int>(1000);
  hipStream_t stream = new_stream();
  for (int i = 0; i < 1000; i++) {
    append_digit<<<1, 1, 0, stream>>>(device + i, 0);
    volatile int value = i;
    CHECK_HIP(hipMemcpyHtoDAsync(device + i, (int*)&value, 4, stream));
    value = -1;
  }
  std::vector<int> values(1000);
  CHECK_HIP(hipMemcpyDtoHAsync(values.data(), device, 4000, stream));
  for (int i = 0; i < 1000; i++) CHECK_EQ(values[i], i);
}

__device__ int table[4] = {1, 2, 3, 4};

static void symbols() {
  int values[4] = {}, nine = 9, *address;
  size_t bytes;
  CHECK_HIP(hipMemcpyToSymbol(table, &nine, 4, 4));
  CHECK_HIP(hipMemcpyToSymbolAsync(HIP_SYMBOL(table), &nine, 4, 12, hipMemcpyHostToDevice));
  CHECK_HIP(hipGetSymbolAddress((void**)&address, table));
  append_digit<<<1, 1>>>(address, 5);
  CHECK_HIP(hipMemcpyFromSymbol(values, table, 8));
  CHECK_HIP(hipMemcpyFromSymbolAsync(values + 2, table, 8, 8, hipMemcpyDeviceToHost));
  CHECK(values[0] == 15 && values[1] == 9 && values[2] == 3 && values[3] == 9);
  CHECK_HIP(hipGetSymbolSize(&bytes, table));
  CHECK_EQ(bytes, 16);
  CHECK_ERROR(hipMemcpyToSymbol(table, values, 16, 1), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpyToSymbol(table, values, 4, SIZE_MAX), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpyToSymbol(table, values, 4, 0, hipMemcpyDeviceToHost), hipErrorInvalidMemcpyDirection);
  CHECK_ERROR(hipMemcpyToSymbol(nine, values, 4), hipErrorInvalidSymbol);
  CHECK_ERROR(hipFree(address), hipErrorInvalidValue);
}

static void one_row_needs_no_pitch() {
  char row[8] = "1234567", back[8] = {}, *device = new_zeroed<char>(8);
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<char>();
  CHECK_HIP(hipMallocArray(&array, &format, 8, 1));
  CHECK_HIP(hipMemcpy2DToArray(array, 0, 0, row, 0, 8, 1, hipMemcpyHostToDevice));
  CHECK_HIP(hipMemcpy2DFromArray(device, 0, array, 0, 0, 8, 1, hipMemcpyDeviceToDevice));
  CHECK_HIP(hipMemset2D(device, 0, 'a', 2, 1));
  hipMemcpy3DParms box = {
      0, {}, {row, 0, 0, 0}, 0, {5, 0, 0}, {device, 0, 0, 0}, {2, 1, 1}, hipMemcpyDefault};
  CHECK_HIP(hipMemcpy3D(&box));
  CHECK_HIP(hipMemcpy2D(back, 0, device, 0, 8, 1, hipMemcpyDeviceToHost));
  CHECK(!memcmp(back, "aa34512", 8));
  CHECK_ERROR(hipMemcpy2D(back, 0, device, 0, 4, 2, hipMemcpyDeviceToHost), hipErrorInvalidPitchValue);
  CHECK_HIP(hipFreeArray(array));
}

static void bad_requests() {
  char host[64] = {}, *device = new_zeroed<char>(32);
  const hipMemcpyKind up = hipMemcpyHostToDevice;
  CHECK_HIP(hipMemcpy(nullptr, nullptr, 0, up));
  CHECK_ERROR(hipMemcpy(device, nullptr, 1, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(device, host, 33, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(device, host, SIZE_MAX, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy((void*)4096, host, 1, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(device, host, 1, (hipMemcpyKind)7), hipErrorInvalidMemcpyDirection);
  CHECK_ERROR(hipMemcpy2D(device, 4, host, 8, 8, 2, up), hipErrorInvalidPitchValue);
  CHECK_ERROR(hipMemcpy2D(device, 8, host, 8, 8, 5, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy2D(device, 8, host, 8, 8, SIZE_MAX, up), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy3D(nullptr), hipErrorInvalidValue);
  hipMemcpy3DParms box = {0, {}, {host, 8, 8, 2}, 0, {0, 0, 32}, {device, 8, 8, 1}, {8, 1, 1}, up};
  CHECK_ERROR(hipMemcpy3D(&box), hipErrorInvalidValue);
  CHECK_ERROR(hipMemset(host, 0, 1), hipErrorInvalidValue);
  CHECK_ERROR(hipMemset(device, 0, 33), hipErrorInvalidValue);
  CHECK_ERROR(hipMemsetD32(device, 0, SIZE_MAX / 2), hipErrorInvalidValue);
  CHECK_ERROR(hipMemset2D(device, 4, 0, 8, 2), hipErrorInvalidValue);
  hipPitchedPtr volume;
  CHECK_HIP(hipMalloc3D(&volume, {10, 3, 2}));
  CHECK_HIP(hipMemset3D(volume, 0, {10, 3, 2}));
  CHECK_ERROR(hipMemset3D(volume, 0, {10, 3, 3}), hipErrorInvalidValue);
}

int main() {
  against_model();
  large_and_overlapping();
  registered_source_is_read_in_order();
  small_pageable_box_does_not_wait();
  pageable_async();
  symbols();
  one_row_needs_no_pitch();
  bad_requests();
}
