// printf gives the host's bytes, and whole lines however many threads print at once.
#include "support.h"

#include <string>
#include <unistd.h>

__host__ __device__ void print_formats(int one, const void* pointer) {
  char word[] = "abc";
  word[0] += one - 1;
  printf("plain\n");
  printf("%10s%d\n", word, one);
  printf("[%-6s|%.2s|%*.*s|%c|%%]\n", word, word, 5, one, word, 'x');
  printf("%d %u %x %#o %05d %+i %hhd %hu\n", -one, -one, 255 * one, 8, -42, one, char(-one),
         (unsigned short)-one);
  printf("%ld %llu %zx %p\n", -5000000000l * one, ~0ull, size_t(1) << 40, pointer);
  printf("%f %.3e %g %10.2f %a %f %G\n", 1.5f * one, 12345.678, 1e-5, -0.005, 0.75, -HUGE_VAL, 1e100);
  printf(one ? "chosen %d\n" : "other %d\n", 2);
}

__global__ void formats(int one, const void* pointer) { print_formats(one, pointer); }

__global__ void lines() {
  const char* names[] = {"alpha", "beta"};
  printf("%s %s %s %d\n", names[threadIdx.x % 2], "and", names[blockIdx.x % 2],
         blockIdx.x * blockDim.x + threadIdx.x);
}

template <class Action> std::string output_of(Action action) {
  FILE* file = tmpfile();
  const int original = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  action();
  CHECK_HIP(hipDeviceSynchronize());
  fflush(stdout);
  dup2(original, STDOUT_FILENO);
  std::string text(lseek(fileno(file), 0, SEEK_END), 0);
  CHECK_EQ(pread(fileno(file), text.data(), text.size(), 0), text.size());
  return text;
}

int main() {
  const std::string on_device = output_of([] { formats<<<1, 1>>>(1, &stdout); });
  if (on_device != output_of([] { print_formats(1, &stdout); }))
    CHECK_FAIL("the device printed:\n%s", on_device.c_str());

  const std::string text = "\n" + output_of([] { lines<<<4, 64>>>(); });
  size_t size = 1;
  for (int i = 0; i < 256; ++i) {
    const std::string line = std::string(i % 2 ? "beta" : "alpha") + " and " +
                             (i / 64 % 2 ? "beta " : "alpha ") + std::to_string(i) + "\n";
    CHECK(text.find("\n" + line) != text.npos);
    size += line.size();
  }
  CHECK_EQ(text.size(), size);
}
