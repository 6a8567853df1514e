// Each program in `bugs` gets one report: of the kind that its `BUG` comment names, with that line and each
// `ALSO` line.
// COMPILER: g++
// NEEDS: compiler
// DEVICES: cpu
// TIMEOUT: 240
// RUN: ${SRC}/bugs
#include "checked.h"

#include <filesystem>
#include <set>

namespace fs = std::filesystem;

// One program of them all compiles much sooner than each alone.
static std::string build(const std::set<fs::path>& sources) {
  std::ofstream all(temporary("all.cu"));
  all << "#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n";
  for (const fs::path& source : sources)
    all << "namespace " << source.stem().string() << "_ {\n#include " << source << "\n}\n";
  all << "int main(int, char** words) {\n";
  for (const fs::path& source : sources)
    all << "if (!strcmp(words[1], " << source.stem() << ")) return " << source.stem().string()
        << "_::main();\n";
  all << "}" << std::endl;
  const Outcome built =
      run({installed("nvcc"), "-g", "-lineinfo", temporary("all.cu"), "-o", temporary("all")});
  if (built.status != 0) CHECK_FAIL("%s", built.text.c_str());
  return temporary("all");
}

static bool is_caught(const std::string& program, const fs::path& source) {
  const Outcome outcome = run_checked({"--json", temporary("found.json"), program, source.stem()});
  std::ifstream lines(source);
  std::string line, kind;
  bool has_lines = true;
  for (int number = 1; std::getline(lines, line); number++) {
    const size_t bug = line.find("// BUG: "), code = line.find_first_not_of(' ');
    if (bug != line.npos) kind = line.substr(bug + 8);
    if (bug != line.npos || line.find("// ALSO") != line.npos)
      has_lines &=
          outcome.has(source.filename().string() + ":" + std::to_string(number) + ": " + line.substr(code));
  }
  const bool is_warning = kind == "leak" || kind == "unnoticed-error";
  const bool is_right = has_lines && outcome.status == (is_warning ? 0 : 1) &&
                        outcome.has(is_warning ? ": no errors, 1 warning\n" : ": 1 error, no warnings\n") &&
                        contents(temporary("found.json")).find("\"kind\": \"" + kind + "\"") != line.npos;
  if (!is_right)
    fprintf(stderr, "%s is not reported as it should be:\n%s", source.c_str(), outcome.text.c_str());
  return is_right;
}

int main(int, char** arguments) {
  const std::set<fs::path> sources(fs::directory_iterator(arguments[1]), {});
  CHECK(sources.size() >= 40);
  const std::string program = build(sources);
  size_t caught = 0;
  for (const fs::path& source : sources) caught += is_caught(program, source);
  CHECK_EQ(caught, sources.size());
}
