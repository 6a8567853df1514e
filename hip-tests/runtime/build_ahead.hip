// A first run builds the program's kernels without being asked, but not a large library's.
// BUILD: hipcc -O1 -shared -fPIC ${SRC}/parts/many_kernels.hip -o libmany.so
// FLAGS: -L. -Wl,--no-as-needed -lmany
// DEVICES: cpu nvidia
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache
#include "../robustness/process.h"
#include "cache_support.h"
#include <fstream>

constexpr size_t kKernels = 3;

template <int N> __global__ void append(int* number) { *number = *number * 10 + N; }

static void launch_all() {
  int* number = new_zeroed<int>();
  append<1><<<1, 1>>>(number), append<2><<<1, 1>>>(number), append<3><<<1, 1>>>(number);
  CHECK_EQ(fetch(number), 123);
}

static bool is_building_ahead() {
  for (auto& task : fs::directory_iterator("/proc/self/task")) {
    std::string name;
    if (std::ifstream(task.path() / "comm") >> name && name == "rosehip-ahead") return true;
  }
  return false;
}

static void launch_one_and_wait() {
  int* number = new_zeroed<int>();
  append<1><<<1, 1>>>(number);
  CHECK_EQ(fetch(number), 1);
  do usleep(200000);
  while (is_building_ahead());
}

int main() {
  IN_CHILD(launch_one_and_wait());
  const auto built = cache_entries();
  // With one core, a CPU device has none to spare.
  const bool has_spare_core = std::thread::hardware_concurrency() > 1;
  CHECK(built.size() >= 1u + has_spare_core && built.size() <= kKernels);
  IN_CHILD(launch_all());
  CHECK_EQ(cache_entries().size(), kKernels);
  for (auto& [path, inode] : built) CHECK_EQ(cache_entries()[path], inode);

  // Launches may come, and the process may end, in the middle of it.
  fs::remove_all(cache_folder());
  IN_CHILD(new_zeroed<int>(), usleep(20000));
  IN_CHILD(launch_all());
  setenv("XDG_CACHE_HOME", (std::string(getenv("TMPDIR")) + "/another").c_str(), 1);
  IN_CHILD(launch_all());
}
