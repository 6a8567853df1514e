// Looks into the kernel cache of a test that sets XDG_CACHE_HOME.
#pragma once

#include "support.h"
#include <filesystem>
#include <map>
#include <sys/stat.h>

namespace fs = std::filesystem;

inline fs::path cache_folder() { return fs::path(getenv("XDG_CACHE_HOME")) / "rosehip/kernels"; }

// The inode of each entry that holds a kernel, which changes when it is written again. Notes are far smaller.
inline std::map<fs::path, ino_t> cache_entries() {
  std::map<fs::path, ino_t> found;
  struct stat status;
  std::error_code none_yet;
  for (auto& entry : fs::recursive_directory_iterator(cache_folder(), none_yet)) {
    const bool is_whole = entry.path().filename().string()[0] != '.' && !stat(entry.path().c_str(), &status);
    if (is_whole && S_ISREG(status.st_mode) && status.st_size > 200) found[entry.path()] = status.st_ino;
  }
  return found;
}
