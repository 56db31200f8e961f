"""Whether a device can be used here.

Only a short-lived child opens a GPU. This process would keep some of its memory from the workers.
"""

import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

from egnas.core.devices import INTERPRETER, is_cuda, runs_triton
from egnas.core.errors import InputError
from egnas.core.extras import require_torch

PROBE = ("-m", "egnas.backends.torch.probe")
PROBE_SECONDS = 180
# How the probe's own lines start. Triton prints there too.
TRYING, FAILED = "egnas tries ", "egnas failed: "
# Causes, and how PyTorch, Triton, the C compiler and the driver word them.
CAUSES = {
    "Triton needs a C compiler; install gcc, or name one in CC": ("Failed to find C compiler",),
    "Triton needs Python's headers; install python3-dev or its like": ("Python.h",),
    "this build of PyTorch or Triton does not support the card": (
        "no kernel image",
        "not defined for option 'gpu-name'",
        "requires .target",
        "LLVM ERROR: Cannot select",
    ),
    "the NVIDIA driver is missing, broken or too old; update it": (
        "NVIDIA driver",
        "driver version is insufficient",
        "driver initialization failed",
        "cudaGetDeviceCount",
        "kernel image is invalid",
        "libcuda.so cannot found",
    ),
    "another process has the card to itself": ("busy or unavailable",),
}


def cards(device: str) -> list[str]:
    """The devices that a name stands for: `cuda` is every visible GPU."""
    if device != "cpu":
        require_torch(f"--device {device}")
    return _visible_gpus() if device == "cuda" else [device]


def check_device(device: str) -> None:
    if device == "cpu":
        return
    require_torch(f"--device {device}")
    if is_cuda(device):
        _check_gpu(device)
    elif device == INTERPRETER:
        if os.environ.get("TRITON_INTERPRET") != "1":
            raise InputError("--device interpreter needs the variable TRITON_INTERPRET=1")
    else:
        _check_other(device)
    if runs_triton(device) and not find_spec("triton"):
        raise InputError(f"--device {device} needs Triton; run: pip install triton")
    if is_cuda(device):
        _check_kernels(*cards(device))


def _visible_gpus() -> list[str]:
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())]


def _check_gpu(device: str) -> None:
    import torch

    if not (visible := _visible_gpus()):
        has_cuda = torch.backends.cuda.is_built()
        cause = "PyTorch finds no GPU here" if has_cuda else "this PyTorch was built without CUDA"
        raise InputError(f"--device {device} needs a GPU, but {cause}; use --device cpu")
    if device not in ("cuda", *visible):
        raise InputError(f"there is no GPU {device!r} here; choose from cuda, {', '.join(visible)}")


@cache
def _check_kernels(*gpus: str) -> None:
    """It takes seconds, so a pass is remembered: each prediction checks its device."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", *PROBE, *gpus],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROBE_SECONDS,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired as late:
        output, cause = late.stdout, f"a test kernel did not end within {PROBE_SECONDS} s"
    else:
        if done.returncode == 0:
            return
        output, cause = done.stdout, _cause(done)
    others = ", or hide that card with CUDA_VISIBLE_DEVICES" if len(gpus) > 1 else ""
    raise InputError(
        f"{_last(TRYING, output) or gpus[0]} cannot run egnas's kernels: {cause}. "
        f"To go on without it, use --device cpu{others}"
    )


def _cause(done: subprocess.CompletedProcess[bytes]) -> str:
    ending = f"the test ended with status {done.returncode}"
    detail = _last(FAILED, done.stdout) or f"{ending}: {_last('', done.stderr) or 'no message'}"
    said = done.stderr.decode(errors="replace")
    for cause, signs in CAUSES.items():
        if any(sign in said for sign in signs):
            return f"{cause} ({detail})"
    return detail


def _last(start: str, output: bytes | None) -> str:
    """The rest of the last line that starts so."""
    lines = reversed((output or b"").decode(errors="replace").strip().splitlines())
    return next((line.removeprefix(start) for line in lines if line.startswith(start)), "")


def _check_other(device: str) -> None:
    import torch

    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"PyTorch finds no device {device!r} here; --device takes cpu, cuda, cuda:N or auto"
        ) from None
