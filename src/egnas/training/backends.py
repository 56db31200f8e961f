"""The choice between the CPU kernels and plain PyTorch."""

from collections.abc import Callable
from importlib import import_module
from typing import Protocol

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.core.task import Task
from egnas.kernels.compiler import compile_kernels, load_kernels
from egnas.training.cpu import CpuBackend
from egnas.training.objective import Pace, label_columns


class Learner(Protocol):
    """One network in training."""

    def step(self, noise: Noise, pace: Pace) -> None: ...

    def validation_logits(self) -> Floats: ...

    def keep(self) -> None:
        """Remember the present weights."""

    def kept(self) -> Weights: ...


class Backend(Protocol):
    """Holds a graph in the form that its learners need."""

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> Learner: ...

    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats: ...


def backend_for(graph: Graph, device: str) -> Backend:
    if device == "cpu":
        return CpuBackend(graph)
    from egnas.training.plain import PlainBackend

    return PlainBackend(graph, device)


def prepare(device: str = "cpu", on_compile: Callable[[int, int], None] | None = None) -> None:
    """Make `device` ready before workers start, or raise `InputError` if it is absent."""
    if device == "cpu":
        compile_kernels(on_compile)
    else:
        from egnas.training.plain import check_device

        check_device(device)


def warm_up(genome: Genome) -> None:
    """Pay what only a process's first pass would, so that no timing and no deadline includes it."""
    load_kernels()
    if genome.needs_torch:
        import_module("torch")


def predict(
    genome: Genome,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str = "cpu",
    known: Labelled | None = None,
) -> Floats:
    """The logits of every node. A genome with `label_input` is shown the `known` labels."""
    labels = label_columns(graph.nodes, task, known) if genome.label_input else None
    return backend_for(graph, device).logits(genome, weights, task.classes, labels)
