"""Whether a device can be used here. No check opens a GPU, which would take some of its memory."""

import os
from importlib.util import find_spec

from egnas.core.devices import INTERPRETER, is_cuda, runs_triton
from egnas.core.errors import InputError


def cards(device: str) -> list[str]:
    """The devices that a name stands for: `cuda` is every visible GPU."""
    return _visible_gpus() if device == "cuda" else [device]


def check_device(device: str) -> None:
    if is_cuda(device):
        _check_gpu(device)
    elif device == INTERPRETER:
        if os.environ.get("TRITON_INTERPRET") != "1":
            raise InputError("--device interpreter needs the variable TRITON_INTERPRET=1")
    else:
        _check_other(device)
    if runs_triton(device) and not find_spec("triton"):
        raise InputError(f"--device {device} needs Triton; run: pip install triton")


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


def _check_other(device: str) -> None:
    import torch

    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"PyTorch finds no device {device!r} here; --device takes cpu, cuda, cuda:N or auto"
        ) from None
