# Stand-ins for the two libraries of AMD's that CuPy needs in order to import. docs/drop-in.md shows their use.
VPATH = $(dir $(MAKEFILE_LIST))

all: librocfft.so.0 libroctracer64.so.4

librocfft.so.0:
	$(CC) -shared -x c /dev/null -o $@

libroctracer64.so.4: roctracer.c roctracer.map
	$(CC) -shared $< -Wl,--version-script=$(word 2,$^) -o $@
