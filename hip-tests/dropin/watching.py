# ROSEHIP_TRACE's timeline, AMD_LOG_LEVEL, HIP_LAUNCH_BLOCKING and ROSEHIP_DUMP.
# NEEDS: python
# BUILD: hipcc -O2 ${SRC}/parts/traced.hip -o traced
# DEVICES: intel level-zero system
import fcntl
import json
import os
import subprocess
from pathlib import Path
from typing import Any

SCRATCH = Path(os.environ["TMPDIR"])
TRACE = SCRATCH / "trace.json"
KERNEL = "void demo::spin<int>(int*, int)"


def run(**settings: object) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    return subprocess.run(["./traced"], env=environment, capture_output=True, text=True, check=True)


def spans(trace: Path, category: str, name: str) -> list[dict[str, Any]]:
    return [e for e in json.loads(trace.read_text()) if (e.get("cat"), e["name"]) == (category, name)]


def end(span: dict[str, Any]) -> float:
    return span["ts"] + span["dur"]


TRACE.write_text("x" * 100_000)
assert run(ROSEHIP_TRACE=TRACE, ROSEHIP_MEMORY="buffers").stderr == ""
launches, kernels = spans(TRACE, "call", "hipLaunchKernel"), spans(TRACE, "kernel", KERNEL)
[build], [wait] = spans(TRACE, "build", KERNEL), spans(TRACE, "call", "hipEventSynchronize")
assert len(launches) == len(kernels) == 2
assert launches[0]["ts"] <= build["ts"] <= end(build) <= end(launches[0])
assert end(kernels[0]) <= kernels[1]["ts"] + 1 and kernels[0]["tid"] != wait["tid"]
# The device's clock is set against the host's.
assert end(build) - 20_000 < kernels[0]["ts"] < end(kernels[1]) < end(wait) + 20_000
assert kernels[0]["args"]["block"] == "[3, 2, 1]"
assert [copy["args"]["bytes"] for copy in spans(TRACE, "transfer", "copy")].count("4000") == 1
assert spans(TRACE, "call", "hipSetDevice")[0]["args"]["status"] == "hipErrorInvalidDevice"

# A trace that a running process has is left alone.
with TRACE.open() as held:
    fcntl.flock(held, fcntl.LOCK_EX)
    before = held.read()
    run(ROSEHIP_TRACE=TRACE)
[other] = SCRATCH.glob("trace.*.json")
assert TRACE.read_text() == before and len(spans(other, "kernel", KERNEL)) == 2
assert len(spans(other, "transfer", "copy")) >= 1
assert "cannot write the trace" in run(ROSEHIP_TRACE=SCRATCH / "absent" / "trace.json").stderr

errors, calls = run(AMD_LOG_LEVEL=1).stderr, run(AMD_LOG_LEVEL=3).stderr
assert "hipSetDevice" in errors and "hipErrorInvalidDevice" in errors and "hipMalloc" not in errors
assert ", 4000): hipSuccess" in calls and calls.count(f"kernel {KERNEL}") == 2
assert run(AMD_LOG_LEVEL=1, AMD_LOG_LEVEL_FILE=SCRATCH / "log").stderr == ""
assert [log.read_text() for log in SCRATCH.glob("log_*")] == ["hipSetDevice(-7): hipErrorInvalidDevice\n"]

assert run(HIP_LAUNCH_BLOCKING=1, ROSEHIP_DUMP=SCRATCH / "dump").stdout == "idle after the launch\n"
[dumped] = (SCRATCH / "dump").iterdir()
assert "spin" in dumped.name and b"rosehip_kernel" in dumped.read_bytes()
