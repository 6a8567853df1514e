# CuPy's ROCm wheel, unchanged, agrees with NumPy.
# NEEDS: python
# NEEDS: libraries
# ENV: ROCM_HOME=${TEST_ROOT} PATH=${TEST_ROOT}/bin:/usr/bin CUPY_CACHE_DIR=${TMPDIR}
# DEVICES: once
# STDERR-HAS: no portable code
# TIMEOUT: 300
import cupy as cp
import numpy as np
from cupy.testing import assert_allclose, assert_array_equal

TRANSPOSE = r"""
extern "C" __global__ void transpose(const float* from, float* to, int rows, int columns) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16, y = blockIdx.y * 16, i = threadIdx.x, j = threadIdx.y;
  if (x + i < columns && y + j < rows) tile[j][i] = from[(y + j) * columns + x + i];
  __syncthreads();
  if (y + i < rows && x + j < columns) to[(x + j) * rows + y + i] = tile[i][j];
}
"""

random = np.random.default_rng(1)
matrix, row = random.random((300, 70), dtype=np.float32), random.random(70)
picks = random.integers(300, size=20)
device_matrix, device_row = cp.asarray(matrix), cp.asarray(row)

assert_allclose(cp.exp(device_matrix) * device_row, np.exp(matrix) * row, rtol=1e-6)
assert_array_equal(device_matrix[::-3, 5:9], matrix[::-3, 5:9])
assert_array_equal(device_matrix[cp.asarray(picks)], matrix[picks])
assert_array_equal(device_matrix[device_matrix > 0.9], matrix[matrix > 0.9])
assert_allclose(device_matrix.sum(axis=0), matrix.sum(axis=0), rtol=1e-5)
assert int(device_matrix.argmax()) == matrix.argmax()

assert_allclose(device_matrix @ device_matrix.T, matrix @ matrix.T, rtol=1e-5)
stack = matrix.reshape(3, 100, 70).astype(np.float64)
assert_allclose(cp.asarray(stack) @ cp.asarray(stack[:, :70]), stack @ stack[:, :70], rtol=1e-12)
assert_allclose(cp.fft.fft(device_row), np.fft.fft(row), atol=1e-12)
spectrum = cp.fft.rfft2(device_matrix)
assert_allclose(spectrum, np.fft.rfft2(matrix), atol=1e-2)
assert_allclose(cp.fft.irfft2(spectrum), matrix, atol=1e-5)

# No generator gives NumPy's numbers, so the distributions are compared.
cp.random.seed(1)
shares = np.linspace(0.05, 0.95, 19)
for draw in ("random_sample", "standard_normal"):
    drawn, expected = (
        getattr(cp.random, draw)(200_000).get(),
        getattr(np.random.RandomState(1), draw)(200_000),
    )
    assert_allclose(np.quantile(drawn, shares), np.quantile(expected, shares), atol=0.03)

pool = cp.get_default_memory_pool()
used = pool.used_bytes()
with cp.cuda.Stream(non_blocking=True) as stream:
    transposed = cp.empty((70, 300), dtype=cp.float32)
    cp.RawKernel(TRANSPOSE, "transpose")((5, 19), (16, 16), (device_matrix, transposed, 300, 70))
    stream.synchronize()
assert_array_equal(transposed, matrix.T)
assert pool.used_bytes() >= used + matrix.nbytes
del transposed
assert pool.used_bytes() == used

# These kernels are AMD's machine code, and CuPy does not check their launches.
refusal = ""
try:
    cp.random.default_rng(1).random(8).get()
except cp.cuda.runtime.CUDARuntimeError as error:
    refusal = str(error)
assert "hipErrorNoBinaryForGpu" in refusal
assert_array_equal(device_row + 1, row + 1)
