// A host built with AddressSanitizer works, its leak check included, and still has its own faults caught.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/plugin.hip -o libplugin.so
// COMPILER: cc
// FLAGS: -fsanitize=address
// DEVICES: cpu opencl
// RUN:
// RUN: [cpu,intel] XDG_CACHE_HOME=${TMPDIR}
// RUN: [pocl-debian] crash
// STATUS: 1
// STDERR-HAS: AddressSanitizer: SEGV
// RUN: [cpu,intel] leak
// STATUS: 1
// STDERR-HAS: 1234 byte(s) leaked in 1 allocation(s)

#include "plugin_host.h"
#include <pthread.h>
#include <signal.h>
#include <string.h>

static void* leak(void* unused) {
  void* volatile block = malloc(1234);
  block = NULL;
  return block;
}

int main(int count, char** arguments) {
  run_plugin("libplugin.so", RTLD_LOCAL, 3);
  if (count > 1 && strcmp(arguments[1], "crash") == 0) raise(SIGSEGV);
  // A thread that has ended leaves no stale pointer on a stack.
  pthread_t thread;
  if (count > 1) CHECK(pthread_create(&thread, NULL, leak, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
