// The runtime, and plug-ins with kernels, can be opened and closed again and again.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/plugin.hip -o libplugin.so
// BUILD: cp libplugin.so libsecond.so
// COMPILER: cc

#include "plugin_host.h"
#include "process.h"
#include <dirent.h>
#include <limits.h>

static int count_entries(const char* folder) {
  struct dirent** entries = NULL;
  return scandir(folder, &entries, NULL, NULL);
}

static void open_runtime_twice(void) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/lib/libamdhip64.so", getenv("TEST_ROOT"));
  for (int round = 0; round < 2; round++) {
    int threads = count_entries("/proc/self/task"), files = count_entries("/proc/self/fd");
    void* runtime = open_library(path, RTLD_LOCAL);
    // Loading alone starts nothing. Once a driver runs, its threads and files may come and go at any time.
    if (round == 0) {
      CHECK_EQ(count_entries("/proc/self/task"), threads);
      CHECK_EQ(count_entries("/proc/self/fd"), files);
    }
    CHECK_HIP(((int (*)(unsigned))dlsym(runtime, "hipInit"))(0));
    CHECK_EQ(dlclose(runtime), 0);
  }
}

int main(void) {
  IN_CHILD(open_runtime_twice());

  // The drivers load inside a plug-in's constructor, where the dynamic loader's lock is held.
  for (int round = 0; round < 3; round++) run_plugin("libplugin.so", RTLD_LOCAL, round);
  CHECK(!dlopen("libplugin.so", RTLD_NOW | RTLD_NOLOAD));

  // This one stays open while another comes and goes, and is destroyed at exit.
  open_library("libplugin.so", RTLD_LOCAL);
  for (int round = 0; round < 3; round++) {
    run_plugin("libplugin.so", RTLD_LOCAL, round);
    run_plugin("libsecond.so", round % 2 ? RTLD_GLOBAL : RTLD_LOCAL, round);
  }
}
