// However the runtime is loaded, names that the host exports do not capture a driver's.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/plugin.hip -o libplugin.so
// BUILD: cc -shared -fPIC ${SRC}/parts/bad_driver.c -o libold.so
// BUILD: cc -rdynamic -I${SRC}/../support ${SRC}/symbol_clash.c -Wl,--no-as-needed -L. -lplugin -o linked
// COMPILER: cc
// FLAGS: -rdynamic
// DEVICES: opencl level-zero level-zero-old cards nvidia system
// ENV: OCL_ICD_FILENAMES=libold.so ROSEHIP_BACKEND= ROSEHIP_LLVM=${TMPDIR}
// RUN: local
// RUN: global
// RUN: linked
// RUN: LD_PRELOAD=${TEST_ROOT}/lib/libamdhip64.so local

#include "plugin_host.h"
#include <string.h>
#include <unistd.h>

#define CLASH(name)                                                                                          \
  void name(void) { CHECK_FAIL("a driver called the host's " #name); }

// The old platform's own; those of a host that has its own OpenCL loader, hwloc, zlib or LLVM; and PoCL's.
CLASH(platform_text)
CLASH(clGetExtensionFunctionAddress)
CLASH(clGetPlatformIDs)
CLASH(clGetPlatformInfo)
CLASH(clGetDeviceIDs)
CLASH(clIcdGetPlatformIDsKHR)
CLASH(hwloc_topology_init)
CLASH(compress2)
CLASH(LLVMInitializeX86Target)
CLASH(LLVMInitializeX86TargetInfo)
CLASH(pocl_init_default_device_infos)
CLASH(pocl_aligned_malloc)

int main(int count, char** arguments) {
  CHECK_EQ(count, 2);
  if (strcmp(arguments[1], "linked") == 0) CHECK(execl("./linked", "linked", "local", NULL) != -1);
  run_plugin("libplugin.so", strcmp(arguments[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL, 5);
  CHECK(dlopen("libold.so", RTLD_LAZY | RTLD_NOLOAD));
}
