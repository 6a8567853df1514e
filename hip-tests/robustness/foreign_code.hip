// A library with no code for this device still loads. Only the launch of its kernels fails.
// STDERR-HAS: gfx90a

#include "work.h"
#include <string>
#include <vector>

extern "C" {
void** __hipRegisterFatBinary(const void*);
void __hipRegisterFunction(void**, const void*, const char*, const char*, int, void*, void*, void*, void*,
                           int*);
void __hipUnregisterFatBinary(void**);
}

// An offload bundle of these targets, each with a few bytes of code.
static std::string bundle(const std::vector<std::string>& targets) {
  std::string bytes = "__CLANG_OFFLOAD_BUNDLE__";
  auto put = [&](uint64_t value) { bytes.append(reinterpret_cast<char*>(&value), sizeof value); };
  put(targets.size());
  for (const std::string& target : targets) put(4096), put(64), put(target.size()), bytes += target;
  bytes.resize(4096);
  return bytes + "\177ELF" + std::string(60, '\0');
}

// What clang's constructor and destructor do for an object with one kernel.
struct Library {
  std::string code;
  struct {
    uint32_t magic, version;
    const void *bundle, *unused;
  } wrapper = {0x48495046, 1, code.data(), nullptr};
  void** handle = __hipRegisterFatBinary(&wrapper);

  explicit Library(std::string bytes) : code(std::move(bytes)) {
    __hipRegisterFunction(handle, this, "kernel", "kernel", -1, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  ~Library() { __hipUnregisterFatBinary(handle); }

  hipError_t launch() { return hipLaunchKernel(this, 1, 1, nullptr, 0, nullptr); }
};

// It is registered before this file's own kernel.
static Library amd_only(bundle({"host-x86_64-unknown-linux-gnu-", "hipv4-amdgcn-amd-amdhsa--gfx90a"}));

int main() {
  Library empty(bundle({})), damaged(bundle({"hip-spirv64-unknown-unknown-unknown-generic"}));
  Library zeroes(std::string(4096, '\0'));
  for (int round = 0; round < 2; round++) {
    CHECK_ERROR(amd_only.launch(), hipErrorNoBinaryForGpu);
    CHECK_ERROR(empty.launch(), hipErrorNoBinaryForGpu);
    CHECK_ERROR(damaged.launch(), hipErrorInvalidImage);
    CHECK_ERROR(zeroes.launch(), hipErrorInvalidImage);
    CHECK_ERROR(hipGetLastError(), hipErrorInvalidImage);
    round_trip(round);
  }
}
