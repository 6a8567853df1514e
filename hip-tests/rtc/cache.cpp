// The compile cache: a hit gives all that a compilation does, it does not grow, and it is never stale.
// FLAGS: -lhiprtc
// NEEDS: compiler
// DEVICES: once
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache
#include <filesystem>
#include <fstream>

#include "rtc.h"

namespace fs = std::filesystem;

static const fs::path scratch = fs::temp_directory_path();

static void write(const fs::path& path, const char* text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

static std::vector<fs::path> cached_files() {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(scratch / "cache"))
    if (entry.is_regular_file()) files.push_back(entry);
  return files;
}

struct Result {
  std::string code, symbol, log;
  bool operator==(const Result& other) const {
    return code == other.code && symbol == other.symbol && log == other.log;
  }
  int run() const { return result_of(code.data(), symbol); }
};

static Result compile() {
  Program program("#include <value.h>\n#warning again\n"
                  "template <class T> __global__ void k(T* out) { *out = VALUE + sizeof __FILE__ * 100; }");
  CHECK_HIP(hiprtcAddNameExpression(program.handle, "k<int>"));
  std::string first = "-I" + (scratch / "first").string(), second = "-I" + (scratch / "second").string();
  CHECK_HIP(program.compile({first.c_str(), second.c_str()}));
  return {program.code(), program.symbol("k<int>"), program.log()};
}

int main() {
  const int name_size = sizeof "my kernel.hip" * 100;
  write(scratch / "second/value.h", "#define VALUE 1");
  const Result fresh = compile();
  CHECK(contains(fresh.log, "my kernel.hip:2:2: warning: again"));
  const auto files = cached_files();
  CHECK(!files.empty());
  for (int round = 0; round < 4; round++) CHECK(compile() == fresh);
  CHECK_EQ(cached_files().size(), files.size());

  for (const auto& file : files) fs::resize_file(file, fs::file_size(file) / 2);
  CHECK(compile() == fresh);
  CHECK_EQ(fresh.run(), name_size + 1);

  write(scratch / "second/value.h", "#define VALUE 2");
  CHECK_EQ(compile().run(), name_size + 2);
  write(scratch / "first/value.h", "#define VALUE 3");
  CHECK_EQ(compile().run(), name_size + 3);
}
