// The disk cache is filled, is used, and does no harm when it is damaged or cannot be written.
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache
#include "cache_support.h"
#include <fstream>

// A reset forgets the kernel, so that the next launch looks in the cache.
static void launch_afresh() {
  CHECK_HIP(hipDeviceReset());
  int* number = new_zeroed<int>();
  append_digit<<<1, 1>>>(number, 7);
  CHECK_EQ(fetch(number), 7);
}

int main() {
  const fs::path folder = cache_folder();
  launch_afresh();
  auto first = cache_entries();
  CHECK_EQ(first.size(), 1);
  launch_afresh();
  CHECK(cache_entries() == first);

  const fs::path entry = first.begin()->first;
  const auto size = fs::file_size(entry);
  fs::resize_file(entry, size / 2);
  launch_afresh();
  CHECK(fs::file_size(entry) > size / 2);

  fs::remove_all(folder);
  std::ofstream{folder} << "a file where the folder should be";
  launch_afresh();
}
