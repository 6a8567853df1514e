// A makefile, CMake's three routes to HIP, and pkg-config's files.
// BUILD: make -f ${SRC}/parts/Makefile
// BUILD: cmake -S ${SRC}/cmake -B language -DROUTE=language -DVALUE=1
// BUILD: cmake -S ${SRC}/cmake -B package -DROUTE=package -DVALUE=2 -DCMAKE_CXX_COMPILER=hipcc
// BUILD: cmake -S ${SRC}/cmake -B module -DROUTE=module -DVALUE=3 -DCMAKE_MODULE_PATH=${TEST_ROOT}/lib/cmake/hip
// BUILD: cmake --build language
// BUILD: cmake --build package
// BUILD: cmake --build module
// BUILD: cp language/liblanguage.so package/libpackage.so module/libmodule.so .
// BUILD: pkg-config --with-path=${TEST_ROOT}/lib/pkgconfig --atleast-version=7.1 hip hiprtc
// BUILD: pkg-config --with-path=${TEST_ROOT}/lib/pkgconfig --atleast-version=12 cuda cudart nvrtc
// COMPILER: c++
// FLAGS: -L. -llanguage -lpackage -lmodule -lmake
// NEEDS: compiler
// DEVICES: once
// INSTALLS: all
#include "check.h"

int by_language(), by_package(), by_module(), by_make(), hiprtc_major();

int main() {
  CHECK_EQ(by_language(), 101);
  CHECK_EQ(by_package(), 202);
  CHECK_EQ(by_module(), 303);
  CHECK_EQ(by_make(), 404);
  CHECK_EQ(hiprtc_major(), 9);
}
