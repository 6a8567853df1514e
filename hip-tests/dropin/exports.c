// The installed libraries have each of AMD's exports at its symbol version, for HIP 6 and for HIP 7.
// COMPILER: cc
// NEEDS: compiler
// DEVICES: once
// INSTALLS: all
// RUN: ${SRC}/../../runtime/abi/tests/reference/exports.tsv
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "check.h"

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2);
  FILE* table = fopen(argv[1], "r");
  char library[32], symbol[128], version[32], majors[8], file[64];
  CHECK(table && fscanf(table, "%*[^\n]") == 0);
  int checked = 0;
  while (fscanf(table, "%31s %127s %31s %7[^\n]", library, symbol, version, majors) == 4) {
    for (char* major = strtok(majors, " "); major; major = strtok(NULL, " "), ++checked) {
      snprintf(file, sizeof file, "%s.so.%s", library, major);
      void* handle = dlopen(file, RTLD_NOW);
      if (!handle || !(strcmp(version, "-") ? dlvsym(handle, symbol, version) : dlsym(handle, symbol)))
        CHECK_FAIL("%s", dlerror());
      // An export with no version would answer to any.
      if (strcmp(version, "-")) CHECK(!dlvsym(handle, symbol, "hip_0.0"));
    }
  }
  CHECK(feof(table) && checked > 1000);
}
