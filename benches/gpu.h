// Lets one source build with any hipcc, and with nvcc.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include <cstdio>
#include <cstdlib>

#define CALL(name, ...) require(GPU(name)(__VA_ARGS__), #name)

static void require(GPU(Error_t) status, const char* name) {
  if (status == GPU(Success)) return;
  std::fprintf(stderr, "%s: %s\n", name, GPU(GetErrorString)(status));
  std::exit(1);
}
