"""The choice between the CPU kernels, the Triton kernels and plain PyTorch."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Protocol

from egnas.backends.cpu.kernels.ahead import compile_kernels
from egnas.backends.cpu.kernels.compiler import jit
from egnas.backends.devices import cards, check_device
from egnas.core.devices import runs_triton
from egnas.core.extras import require_torch
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.epochs import Fitted


class Backend(Protocol):
    """Holds a graph in the form that its networks need."""

    def fit(
        self,
        problem: Problem,
        job: Job,
        weights: Weights,
        seed: int,
        deadline: float | None,
    ) -> Steps[Fitted]: ...

    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats: ...


def backend_for(graph: Graph, device: str) -> Backend:
    if device == "cpu":
        return CpuBackend(graph)
    if runs_triton(device):
        from egnas.estimators.network.gpu.backend import GpuBackend

        return GpuBackend(graph, cards(device)[0])
    from egnas.estimators.network.plain import PlainBackend

    return PlainBackend(graph, device)


def prepare(device: str = "cpu", on_compile: Callable[[int, int], None] | None = None) -> None:
    """Make `device` ready for work under a clock, or raise `InputError` if it is absent."""
    check_device(device)
    # Whatever trains the candidates, the CPU scores the finalists.
    compile_kernels(os.cpu_count() or 1, on_compile)


def warm_up(genome: Genome) -> None:
    """Pay what only a process's first pass would, so that no timing and no deadline includes it."""
    jit()
    if genome.needs_torch:
        import_module("torch")


def check_extras(genome: Genome) -> None:
    if genome.needs_torch:
        require_torch(f"a network with the merge {genome.merge!r}")
