// The disk cache is filled, is used, and does no harm when it is damaged or cannot be written.
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache
#include "support.h"
#include <filesystem>
#include <fstream>
#include <map>
#include <sys/stat.h>

namespace fs = std::filesystem;

// A reset forgets the kernel, so that the next launch looks in the cache.
static void launch_afresh() {
  CHECK_HIP(hipDeviceReset());
  int* number = new_zeroed<int>();
  append_digit<<<1, 1>>>(number, 7);
  CHECK_EQ(fetch(number), 7);
}

// Each entry's inode, which changes when it is written again.
static std::map<fs::path, ino_t> entries(const fs::path& folder) {
  std::map<fs::path, ino_t> found;
  struct stat status;
  for (auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file() && !stat(entry.path().c_str(), &status)) found[entry.path()] = status.st_ino;
  return found;
}

int main() {
  const fs::path folder = fs::path(getenv("XDG_CACHE_HOME")) / "rosehip/kernels";
  launch_afresh();
  auto first = entries(folder);
  CHECK_EQ(first.size(), 1);
  launch_afresh();
  CHECK(entries(folder) == first);

  const fs::path entry = first.begin()->first;
  const auto size = fs::file_size(entry);
  fs::resize_file(entry, size / 2);
  launch_afresh();
  CHECK(fs::file_size(entry) > size / 2);

  fs::remove_all(folder);
  std::ofstream{folder} << "a file where the folder should be";
  launch_afresh();
}
