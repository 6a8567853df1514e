// `rosehip cache warm` builds all that a program's runs need, from each of its source files.
// FLAGS: ${SRC}/parts/second_file.hip
// DEVICES: intel pocl level-zero
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache ROSEHIP_VARIANTS=0
#include "cache_support.h"

__global__ void unused(int* number) { *number = 1; }

// What the tool prints. It must succeed or fail as `succeeds` says.
static std::string warm(const std::string& file, bool succeeds) {
  FILE* pipe = popen(("\"$TEST_ROOT/bin/rosehip\" cache warm --block 1 '" + file + "' 2>&1").c_str(), "r");
  std::string output;
  for (int byte; (byte = fgetc(pipe)) != EOF;) output += char(byte);
  if ((pclose(pipe) == 0) != succeeds) CHECK_FAIL("%s", output.c_str());
  return output;
}

static bool has(const std::string& text, const std::string& part) { return text.find(part) != text.npos; }

int main() {
  const std::string self = fs::canonical("/proc/self/exe");
  CHECK(has(warm(self, true), ": 3 built, 0 already"));
  const auto warmed = cache_entries();
  CHECK_EQ(warmed.size(), 3);
  CHECK(has(warm(self, true), ": 0 built, 3 already"));

  int* number = new_zeroed<int>();
  append_digit<<<1, 1>>>(number, 7);
  CHECK_EQ(fetch(number), 7);
  CHECK(cache_entries() == warmed);

  CHECK(has(warm("/bin/sh", false), "no device code"));
  CHECK(has(warm("no such file", false), "no such file"));
  setenv("ROSEHIP_CACHE_SIZE", "0", 1);
  CHECK(has(warm(self, false), "ROSEHIP_CACHE_SIZE"));
}
