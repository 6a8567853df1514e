// After a fence, a kernel reads what the host has stored meanwhile, however often it is launched.
// DEVICES: cpu opencl system
#include "parts/outputs.h"

#include <thread>

struct Mailbox {
  alignas(64) int asked;
  alignas(64) int answered;
};

constexpr int ROUNDS = 5;

__global__ void sums_refills(const int* input, Mailbox* mailbox, int* out) {
  if (blockIdx.x || threadIdx.x) return;
  int sum = 0;
  for (int round = 1; round <= ROUNDS; round++) {
    sum += *input;
    __threadfence_system();
    *static_cast<volatile int*>(&mailbox->asked) = round;
    while (*static_cast<volatile int*>(&mailbox->answered) != round) continue;
    __threadfence_system();
  }
  *out = sum;
}

int main() {
  int *input, *out;
  Mailbox* mailbox;
  CHECK_HIP(hipHostMalloc(&input, sizeof(int)));
  CHECK_HIP(hipHostMalloc(&out, sizeof(int)));
  CHECK_HIP(hipHostMalloc(&mailbox, sizeof(Mailbox)));
  hipStream_t stream;
  CHECK_HIP(hipStreamCreate(&stream));
  // These are enough for a variant to be built and tried.
  for (int launch = 0; launch < 80; launch++) {
    *mailbox = {}, *input = 1;
    sums_refills<<<2, 256, 0, stream>>>(input, mailbox, out);
    (void)hipStreamQuery(stream);
    for (int round = 1; round <= ROUNDS; round++) {
      while (__atomic_load_n(&mailbox->asked, __ATOMIC_ACQUIRE) != round)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      *input = round + 1;
      __atomic_store_n(&mailbox->answered, round, __ATOMIC_RELEASE);
    }
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_EQ(*out, ROUNDS * (ROUNDS + 1) / 2);
  }
}
