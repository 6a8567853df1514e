// Heat spreads over a plate that MPI ranks share in bands of rows. The answer is the same for any number of
// ranks.
//
//     hipcc -O2 halo_exchange.hip $(mpicxx --showme:compile) $(mpicxx --showme:link) -o halo_exchange
//     mpirun -np 4 ./halo_exchange
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <utility>
#include <vector>

#include "../require.h"

constexpr int width = 256, height = 256, steps = 200;
constexpr size_t row_bytes = width * sizeof(double);

// A band has a halo row above its `rows` and one below. Outside the plate it is cold.
__global__ void diffuse(const double* from, double* to, int rows) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= rows) return;
  const int at = (y + 1) * width + x;
  const double left = x > 0 ? from[at - 1] : 0, right = x + 1 < width ? from[at + 1] : 0;
  to[at] = (from[at] + left + right + from[at - width] + from[at + width]) / 5;
}

// Sends the row `own` to one neighbour, and fills `halo` from the other. MPI sees only host memory.
static void pass_row(const double* own, int to, double* halo, int from) {
  double row[width];
  REQUIRE(hipMemcpy(row, own, row_bytes, hipMemcpyDeviceToHost));
  MPI_Sendrecv_replace(row, width, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (from != MPI_PROC_NULL) REQUIRE(hipMemcpy(halo, row, row_bytes, hipMemcpyHostToDevice));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks, devices;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > height) {
    std::fprintf(stderr, "the plate has only %d rows to share\n", height);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  REQUIRE(hipGetDeviceCount(&devices));
  REQUIRE(hipSetDevice(rank % devices));

  const int first = height * rank / ranks, rows = height * (rank + 1) / ranks - first;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  std::vector<double> plate(width * height);
  for (int at = 0; at < width * height; ++at) plate[at] = at / width % 50 < 20 && at % 37 < 9 ? 100 : 0;

  double* bands[2];
  for (double*& band : bands) {
    REQUIRE(hipMalloc(&band, (rows + 2) * row_bytes));
    REQUIRE(hipMemset(band, 0, (rows + 2) * row_bytes));
  }
  auto [now, next] = bands;
  double* own = &plate[first * width];
  REQUIRE(hipMemcpy(now + width, own, rows * row_bytes, hipMemcpyHostToDevice));
  for (int step = 0; step < steps; ++step) {
    pass_row(now + width, above, now + (rows + 1) * width, below);
    pass_row(now + rows * width, below, now, above);
    diffuse<<<dim3(width / 64, (rows + 3) / 4), dim3(64, 4)>>>(now, next, rows);
    REQUIRE(hipGetLastError());
    std::swap(now, next);
  }

  // Each cell is 0 on all ranks but its own, so adding them up is exact.
  plate.assign(plate.size(), 0);
  REQUIRE(hipMemcpy(own, now + width, rows * row_bytes, hipMemcpyDeviceToHost));
  MPI_Allreduce(MPI_IN_PLACE, plate.data(), width * height, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) {
    const double heat = std::accumulate(plate.begin(), plate.end(), 0.0);
    std::printf("heat %.17g, centre %.17g\n", heat, plate[height / 2 * width + width / 2]);
  }
  for (double* band : bands) REQUIRE(hipFree(band));
  MPI_Finalize();
}
