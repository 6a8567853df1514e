// The host's signal handlers, mask and alternate stack stay as they were, and its signals stay with its
// threads. So do its places in `rand` and `strtok`.
// RUN:
// RUN: [cpu,intel,pocl-debian] XDG_CACHE_HOME=${TMPDIR}

#include "work.h"
#include <csignal>
#include <cstring>
#include <sys/time.h>
#include <unistd.h>

__global__ void divide(int* values) { values[0] = values[1] / values[2]; }

static volatile sig_atomic_t caught[NSIG];

static void note(int signal) { caught[signal] = 1; }

static sighandler_t handler_of(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

int main() {
  // Without SA_RESTART, so that the timer interrupts every system call that the start-up makes.
  struct sigaction action = {};
  action.sa_handler = note;
  for (int signal : {SIGSEGV, SIGFPE, SIGINT, SIGUSR2, SIGALRM}) sigaction(signal, &action, nullptr);
  itimerval timer = {{0, 1000}, {0, 1000}}, off = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  static char spare[16 << 10];
  stack_t stack = {spare, 0, sizeof spare};
  CHECK_EQ(sigaltstack(&stack, nullptr), 0);
  sighandler_t before[NSIG];
  for (int signal = 1; signal < NSIG; signal++) before[signal] = handler_of(signal);
  sigset_t mask;
  sigemptyset(&mask);
  sigprocmask(SIG_SETMASK, &mask, nullptr);

  srand(5);
  const int first_random = rand();
  srand(5);
  char words[] = "one two";
  strtok(words, " ");
  round_trip(1);
  CHECK_EQ(rand(), first_random);
  CHECK_EQ(strtok(nullptr, " "), words + 4);
  int* values = nullptr;
  CHECK_HIP(hipMallocManaged(&values, 3 * sizeof(int)));
  values[1] = 1, values[2] = 0;
  divide<<<1, 1>>>(values);
  CHECK_HIP(hipLaunchHostFunc(nullptr, [](void*) {}, nullptr));
  CHECK_HIP(hipDeviceSynchronize());
  setitimer(ITIMER_REAL, &off, nullptr);

  CHECK(!caught[SIGFPE] && !caught[SIGSEGV]);
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  // On these cards the driver pages managed memory.
  const char* card = getenv("TEST_CARD");
  if (card && (!strcmp(card, "arc-a") || !strcmp(card, "max"))) before[SIGSEGV] = handler_of(SIGSEGV);
  for (int signal = 1; signal < NSIG; signal++) {
    if (handler_of(signal) != before[signal]) CHECK_FAIL("the handler of signal %d has changed", signal);
    CHECK(sigismember(&mask, signal) != 1);
  }
  CHECK(sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == spare);

  // Any other thread that took this signal would end the process.
  sigaddset(&mask, SIGTERM);
  sigprocmask(SIG_BLOCK, &mask, nullptr);
  kill(getpid(), SIGTERM);
  usleep(20000);
  int signal = 0;
  CHECK(sigwait(&mask, &signal) == 0 && signal == SIGTERM);
}
