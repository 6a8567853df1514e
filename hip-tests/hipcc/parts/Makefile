# A project as ROCm's users write them.
CXX = hipcc
CXXFLAGS = -std=c++17 -O3 -Wall -fPIC -MMD --offload-arch=gfx90a -DNAME=by_make -DVALUE=4
VPATH = $(dir $(firstword $(MAKEFILE_LIST)))

libmake.so: unit.o
	$(CXX) $(CXXFLAGS) -shared $^ -o $@

-include unit.d
