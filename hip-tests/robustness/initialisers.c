// A plug-in's static initialisers and destructors can launch its kernels, and wait for them, also under
// `-flto`.
// BUILD: hipcc -shared -fPIC -I${SRC}/../support ${SRC}/parts/eager_plugin.hip ${SRC}/parts/later_file.hip -o libeager.so
// BUILD: hipcc -shared -fPIC -flto=thin -I${SRC}/../support ${SRC}/parts/eager_plugin.hip ${SRC}/parts/later_file.hip -o libwhole.so
// COMPILER: cc
// ENV: XDG_CACHE_HOME=${TMPDIR}
// TIMEOUT: 30

#include "plugin_host.h"

int main(void) {
  for (int round = 0; round < 2; round++) run_plugin("libeager.so", RTLD_LOCAL, round);
  run_plugin("libwhole.so", RTLD_LOCAL, 0);
}
