// `rosehip doctor --test` passes on every device, and names what a driver breaks.
// COMPILER: cc
// NEEDS: self-test
// TIMEOUT: 300
// RUN:
// STDOUT-HAS: Every test passed.
// RUN: [level-zero] TEST_DRIVER_BREAK=fills
// STATUS: 1
// STDOUT-HAS: FAILED  fills
// STDOUT-HAS: ok      assert
// STDERR-HAS: these failed: fills on device 0.
// RUN: [level-zero] TEST_DRIVER_BREAK=atomics XDG_CACHE_HOME=${TMPDIR}
// STATUS: 1
// STDOUT-HAS: ok      pointers in memory
// STDOUT-HAS: FAILED  atomics
// STDERR-HAS: these failed: atomics on device 0

#include "check.h"
#include <sys/wait.h>

int main(void) { return WEXITSTATUS(system("\"$TEST_ROOT/bin/rosehip\" doctor --test")); }
