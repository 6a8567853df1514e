/* Uses parts/plugin.hip from a program that knows nothing of HIP. */
#pragma once

#include "check.h"
#include <dlfcn.h>

static inline void* open_library(const char* name, int flags) {
  void* library = dlopen(name, RTLD_NOW | flags);
  if (!library) CHECK_FAIL("%s", dlerror());
  return library;
}

static inline void run_plugin(const char* name, int flags, int value) {
  void* plugin = open_library(name, flags);
  int (*run)(int) = (int (*)(int))dlsym(plugin, "plugin_run");
  CHECK(run && run(value) == value + 1);
  CHECK_EQ(dlclose(plugin), 0);
}
