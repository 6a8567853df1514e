// The MPI example gives NumPy's answer on one rank and on four, which start at once on an empty cache.
// NEEDS: mpi
// BUILD: hipcc -O2 ${SRC}/../../examples/mpi/halo_exchange.hip -I/usr/include/x86_64-linux-gnu/mpi -DOMPI_SKIP_MPICXX -lmpi -o halo_exchange
// COMPILER: cc
// ENV: XDG_CACHE_HOME=${TMPDIR} OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
// ENV: OMPI_MCA_btl=self,vader OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
// STDOUT: heat 567504.63365801098, centre 4.9645150300349403
// DEVICES: once
// RUN: 1
// RUN: 4
#include <unistd.h>

#include "check.h"

int main(int argc, char** argv) {
  CHECK_EQ(argc, 2);
  execlp("mpirun", "mpirun", "--oversubscribe", "-np", argv[1], "./halo_exchange", NULL);
  CHECK_FAIL("cannot run mpirun");
}
