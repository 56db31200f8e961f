"""The probe with the fault that the first argument names. Its cards are the CPU's memory."""

import os
import sys
from types import SimpleNamespace

import torch
from triton.backends.compiler import GPUTarget
from triton.runtime import build, driver

from egnas.backends.torch import probe
from egnas.backends.torch.kernels.launch import Kernel

current, arange, launch = [], torch.arange, Kernel.__call__


def no_compiler(*_, **__):
    os.environ.pop("CC", None)
    os.environ["PATH"] = ""
    build.compile_module_from_src("/* never built */", "launcher")


def no_headers(*_, **__):
    build.sysconfig.get_paths = lambda **_: {"include": os.environ["TRITON_CACHE_DIR"]}
    build.compile_module_from_src("#include <Python.h>", "launcher")


def old_card(kernel, grid, *arguments, **constants):
    driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", 35, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
        )
    )
    kernel.jitted.warmup(*arguments, grid=grid, **constants)


def second_is_unsupported(*arguments, **constants):
    if current[-1] == "cuda:1":
        raise RuntimeError(
            "CUDA error: no kernel image is available for execution on the device\n"
            "CUDA kernel errors might be asynchronously reported at some other API call"
        )
    launch(*arguments, **constants)


def crash(*_, **__):
    os.kill(os.getpid(), 9)


if __name__ == "__main__":
    torch.cuda.set_device = current.append
    torch.arange = lambda *given, device: arange(*given)
    Kernel.__call__ = globals()[sys.argv[1]]
    sys.exit(probe.main(sys.argv[2:]))
