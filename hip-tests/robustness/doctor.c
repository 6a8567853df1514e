// On a machine that works, `rosehip doctor` gets as far as running a kernel.
// COMPILER: cc
// NEEDS: compiler
// DEVICES: once
// STDOUT-HAS: : device 0
// STDOUT-HAS: its kernel gives the right result

#include "check.h"

int main(void) { CHECK_EQ(system("\"$TEST_ROOT/bin/rosehip\" doctor"), 0); }
