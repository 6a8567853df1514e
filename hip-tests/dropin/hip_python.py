# AMD's Python bindings, unchanged: compile a kernel at run time and launch it on a stream between two events.
# NEEDS: python
# ENV: ROCM_PATH=${TEST_ROOT} LD_LIBRARY_PATH=
# DEVICES: opencl once
# INSTALLS: all
import ctypes
from typing import Any

import numpy as np
from hip import hip, hiprtc

SOURCE = b"""
template <class T> __global__ void axpy(int n, T a, const T* x, T* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""
NAME = b"axpy<float>"
COUNT = 1000


def ok(results: tuple[Any, ...]) -> Any:  # noqa: ANN401
    status, *values = results
    assert status == 0, status
    return values[0] if len(values) == 1 else values


def compile_kernel() -> tuple[bytearray, bytes]:
    properties = ok(hip.hipGetDeviceProperties(0))
    program = ok(hiprtc.hiprtcCreateProgram(SOURCE, b"axpy.hip", 0, [], []))
    ok(hiprtc.hiprtcAddNameExpression(program, NAME))
    ok(hiprtc.hiprtcCompileProgram(program, 1, [f"--offload-arch={properties.gcnArchName}".encode()]))
    code = bytearray(ok(hiprtc.hiprtcGetCodeSize(program)))
    ok(hiprtc.hiprtcGetCode(program, code))
    return code, bytes(ok(hiprtc.hiprtcGetLoweredName(program, NAME)))


assert ok(hip.hipGetDeviceCount()) >= 1
code, name = compile_kernel()
module = ok(hip.hipModuleLoadData(code))
kernel = ok(hip.hipModuleGetFunction(module, name))
assert hip.hipModuleGetFunction(module, b"absent")[0] == hip.hipError_t.hipErrorNotFound

x, y = np.arange(COUNT, dtype=np.float32), np.ones(COUNT, dtype=np.float32)
device_x, device_y = ok(hip.hipMalloc(x.nbytes)), ok(hip.hipMalloc(y.nbytes))
stream, start, stop = ok(hip.hipStreamCreate()), ok(hip.hipEventCreate()), ok(hip.hipEventCreate())
for device, host in (device_x, x), (device_y, y):
    ok(hip.hipMemcpyAsync(device, host, host.nbytes, hip.hipMemcpyKind.hipMemcpyHostToDevice, stream))

arguments = (ctypes.c_int(COUNT), ctypes.c_float(2), device_x, device_y)
ok(hip.hipEventRecord(start, stream))
ok(hip.hipModuleLaunchKernel(kernel, 8, 1, 1, 128, 1, 1, 0, stream, kernelParams=None, extra=arguments))
ok(hip.hipEventRecord(stop, stream))
ok(hip.hipMemcpyAsync(y, device_y, y.nbytes, hip.hipMemcpyKind.hipMemcpyDeviceToHost, stream))
ok(hip.hipStreamSynchronize(stream))
np.testing.assert_array_equal(y, 2 * x + 1)
assert ok(hip.hipEventElapsedTime(start, stop)) >= 0

ok(hip.hipFree(device_x))
ok(hip.hipFree(device_y))
ok(hip.hipStreamDestroy(stream))
ok(hip.hipModuleUnload(module))
