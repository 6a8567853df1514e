// Runs programs under `rosehip check`.
#pragma once

#include "check.h"

#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

inline std::string temporary(const std::string& name) { return getenv("TMPDIR") + ("/" + name); }
inline std::string installed(const std::string& name) { return getenv("TEST_ROOT") + ("/bin/" + name); }

inline std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct Outcome {
  int status;
  // Standard output and standard error together.
  std::string text;

  bool has(const std::string& part) const { return text.find(part) != std::string::npos; }

  void expect(const std::string& part) const {
    if (!has(part)) CHECK_FAIL("`%s` is not in:\n%s", part.c_str(), text.c_str());
  }
};

inline Outcome run(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 1, temporary("output").c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&files, 1, 2);
  pid_t child;
  int status;
  CHECK_EQ(posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ), 0);
  CHECK_EQ(waitpid(child, &status, 0), child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(temporary("output"))};
}

inline Outcome run_checked(std::vector<std::string> words) {
  words.insert(words.begin(), {installed("rosehip"), "check"});
  return run(words);
}
