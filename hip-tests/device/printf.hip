// printf gives the host's bytes and their count, and whole lines however many threads print at once.
// FLAGS: -Wno-format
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

// A format that takes a width, a precision and one value.
struct Call {
  char format[24];
  int width, precision;
  u64 bits;
  bool is_float;
};

__global__ void count(const Call* calls, int* lengths, int size) {
  for (int i = 0; i < size; ++i) {
    const Call& call = calls[i];
    lengths[i] = call.is_float
                     ? printf(call.format, call.width, call.precision, __longlong_as_double(call.bits))
                     : printf(call.format, call.width, call.precision, call.bits);
  }
  const char* volatile none = nullptr;
  lengths[size] = printf("%5s|%.2s|%s|%s|%c|%%|%-12.3f|%y\n", "abc", "abc", "abc", none, 'x', 1.5);
}

static std::vector<Call> random_calls(int size) {
  Random random;
  const auto below = [&](u64 end) { return int(random.bits() % end); };
  const auto special = special_values<double>();
  const char *integers[] = {"d", "hhd", "hi", "lld", "u", "hu", "zu", "o", "llo", "x", "llX", "p"},
             *flags[] = {"", "", "+", " ", "0", "-", "#"};
  std::vector<Call> calls(size);
  for (Call& call : calls) {
    const double power = pow(10, below(14) - 7);
    const double floats[] = {special[below(special.size())],        random.any<double>(), below(1000) * power,
                             power * (1 - pow(10, -below(17)) / 2), below(2000) / 16.0,   9.9999999e99};
    call = {"", below(4) ? 0 : below(40) - 20, below(20) - 3, random.bits() >> below(64) >> 1 << below(2),
            below(4) > 0};
    if (call.is_float) memcpy(&call.bits, &floats[below(6)], sizeof call.bits);
    const char letter[] = {"aAeEfFgGgg"[below(10)], 0};
    snprintf(call.format, sizeof call.format, "<%%%s*.*%s>\n", flags[below(7)],
             call.is_float ? letter : integers[below(12)]);
  }
  return calls;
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

static void counts() {
  const int size = 4000;
  const auto calls = random_calls(size);
  Buffer<Call> on_device(calls);
  Buffer<int> lengths(size + 1);
  const std::string text = output_of([&] { count<<<1, 1>>>(on_device.data, lengths.data, size); });
  size_t start = 0;
  for (int length : lengths.read()) {
    const size_t end = text.find('\n', start) + 1;
    if (size_t(length) != end - start)
      CHECK_FAIL("%d for %s", length, text.substr(start, end - start).c_str());
    start = end;
  }
  CHECK(text.substr(text.rfind('>') + 2) == "  abc|ab|abc||x|%|1.500       |%y\n");
}

int main() {
  counts();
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
