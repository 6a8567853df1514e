// clang-format off
// The headers are free of warnings in every C++ standard, and serve host-only C and C++ compilers.
// DEVICES: once
// NEEDS: compiler
// COMPILER: c++
// BUILD: hipcc -std=c++11 -fsyntax-only -Wall -Wextra -Werror --no-system-header-prefix=hip/ ${SRC}/parts/every_header.hip
// BUILD: hipcc -DT=float -DN=64 -std=c++23 -fsyntax-only -Wall -Wextra -Werror --no-system-header-prefix=hip/ ${SRC}/parts/every_header.hip
// BUILD: c++ -std=c++11 -fsyntax-only -Wall -Wextra -Werror -I${TEST_ROOT}/include -x c++ ${SRC}/parts/every_header.hip
// BUILD: cc -std=c99 -fsyntax-only -Wall -Wextra -Werror -I${TEST_ROOT}/include -x c ${SRC}/parts/every_header.hip
// clang-format on
#include "check.h"
#include "parts/every_header.hip"

int main() { CHECK_EQ(on_host(3), 15); }
