/* Child processes, for tests that need a runtime that has not started yet. */
#pragma once

#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

/* The exit status of a child, or 128 plus the signal that ended it. */
static inline int wait_for_child(pid_t child) {
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Runs the statements in a child, which must then exit normally. */
#define IN_CHILD(...)                                                                                        \
  do {                                                                                                       \
    fflush(NULL);                                                                                            \
    pid_t child = fork();                                                                                    \
    if (child == 0) {                                                                                        \
      __VA_ARGS__;                                                                                           \
      exit(0);                                                                                               \
    }                                                                                                        \
    CHECK_EQ(wait_for_child(child), 0);                                                                      \
  } while (0)
