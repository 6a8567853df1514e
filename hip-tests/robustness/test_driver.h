// Calls into the strict test driver, which the runtime must have loaded: the Level Zero one, or else
// OCL_ICD_VENDORS.
#pragma once

#include "check.h"
#include <dlfcn.h>
#include <stdint.h>
#include <unistd.h>

namespace test_driver {

inline void* library() {
  const char* level_zero = getenv("ZE_ENABLE_ALT_DRIVERS");
  return dlopen(level_zero ? level_zero : getenv("OCL_ICD_VENDORS"), RTLD_LAZY | RTLD_NOLOAD);
}

template <class Result, class... Arguments> Result call(const char* name, Arguments... arguments) {
  void* function = library() ? dlsym(library(), name) : nullptr;
  CHECK(function);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

inline uint64_t calls() { return call<uint64_t>("test_driver_calls"); }
inline uint64_t live_objects(bool list) { return call<uint64_t>("test_driver_live_objects", list); }
inline uint64_t transitions() { return call<uint64_t>("test_driver_transitions"); }
inline bool host_may_touch(const void* address) { return call<bool>("test_driver_host_may_touch", address); }
inline void stall() { call<void>("test_driver_stall"); }
inline void lose_device() { call<void>("test_driver_lose_device"); }

// One of the runtime's threads may let go of the context a moment after a reset has returned.
inline void expect_no_live_objects() {
  for (int tries = 0; tries < 10000 && live_objects(false) > 0; tries++) usleep(1000);
  CHECK_EQ(live_objects(true), 0);
}

} // namespace test_driver
