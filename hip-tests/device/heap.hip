// malloc, free, new and delete in kernels: blocks never overlap, and freed memory merges and is used again.
#include "support.h"

constexpr size_t heap_size = 1 << 20;

// Each thread keeps four blocks of changing sizes, in all many times the heap.
__global__ void churn() {
  const u32 id = blockIdx.x * blockDim.x + threadIdx.x;
  Random random{id};
  u32 *blocks[4] = {}, sizes[4] = {};
  for (u32 round = 0; round < 104; ++round) {
    u32 *&block = blocks[round % 4], &size = sizes[round % 4];
    for (u32 i = 0; i < size; ++i) EXPECT(block[i] == (id << 8 | (round - 4)));
    free(block);
    size = round < 100 ? 1 + random.bits() % (round % 16 ? 20 : 200) : 0;
    block = static_cast<u32*>(malloc(4 * size));
    EXPECT((block != nullptr) == (size != 0) && size_t(block) % 16 == 0);
    for (u32 i = 0; i < size; ++i) block[i] = id << 8 | round;
  }
}

struct Link {
  Link* next;
};

__global__ void fill(Link** list) {
  size_t count = 0;
  for (; void* memory = malloc(48); ++count) *list = new (memory) Link{*list};
  EXPECT(count > heap_size / 64 * 0.98 && count < heap_size / 64);
}

struct alignas(256) Aligned {
  int value = 7;
};

// What a kernel allocated outlives it.
__global__ void drain(Link** list) {
  for (Link *link = *list, *next; link; link = next) next = link->next, free(link);
  EXPECT(!malloc(heap_size) && !malloc(~size_t(0)));
  void* most = malloc(heap_size * 0.98);
  EXPECT(most);
  free(most);

  Aligned* volatile one = new Aligned;
  double* volatile many = new double[10]();
  EXPECT(size_t(one) % 256 == 0 && one->value == 7 && many[9] == 0);
  delete one;
  delete[] many;
}

int main() {
  CHECK_HIP(hipDeviceSetLimit(hipLimitMallocHeapSize, heap_size));
  churn<<<8, 64>>>();
  CHECK_KERNEL();
  Buffer<Link*> list(1);
  fill<<<1, 1>>>(list.data);
  drain<<<1, 1>>>(list.data);
  CHECK_KERNEL();
}
