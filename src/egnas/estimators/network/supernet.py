"""SANE's search: architecture steps on the validation loss take turns with weight steps."""

import math
from collections.abc import Callable

import numpy as np

from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.kernels.denormals import FlushedDenormals
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.estimators.network.fields import receptive_field
from egnas.estimators.network.sampling import Sampler
from egnas.nn.supernet import Collected, Supernet

CHOICE_RATE, CHOICE_BETAS, CHOICE_DECAY = 3e-4, (0.5, 0.999), 1e-3
FIRST_RATE, LAST_RATE, MOMENTUM, WEIGHT_DECAY, LONGEST_GRADIENT = 0.025, 0.001, 0.9, 5e-4, 5
# A tape trains when it has a step, but collected parameters ignore what that says.
ANY_STEP = Step(0.0, 0.0, 0.0)


def train_supernet(
    supernet: Supernet,
    collect: Callable[[Noise, bool], object],
    epochs: int,
    seed: int,
    should_stop: Callable[[], bool],
) -> None:
    """`collect` leaves gradients in the supernet: if it is told True, the validation loss's."""
    for_choices, for_weights = _Adam(supernet.choices), _Sgd(supernet.weights)
    for epoch in range(epochs):
        collect(Noise(seed, 2 * epoch), True)
        for_choices.step()
        collect(Noise(seed, 2 * epoch + 1), False)
        cosine = (1 + math.cos(math.pi * epoch / epochs)) / 2
        for_weights.step(LAST_RATE + (FIRST_RATE - LAST_RATE) * cosine)
        if should_stop():
            return


def on_nodes(
    supernet: Supernet, problem: Problem, most_nodes: int
) -> Callable[[Noise, bool], float]:
    """What `train_supernet` collects with, where the labels are those of nodes."""
    parts = [
        Gradients(supernet, problem, e, most_nodes) for e in (problem.train, problem.validation)
    ]
    return lambda noise, validates: parts[validates].collect(noise)


class Gradients:
    """Of the loss on some labelled nodes. On a large graph, each step samples them anew."""

    def __init__(
        self, supernet: Supernet, problem: Problem, part: Labelled, most_nodes: int
    ) -> None:
        graph, depth = problem.graph, len(supernet.aggregator_choices)
        self._supernet, self._task, self._part, self._pool = supernet, problem.task, part, Pool()
        self._sampler = Sampler(graph, depth, most_nodes)
        self._exact = (
            receptive_field(graph, part.nodes, depth) if graph.nodes <= most_nodes else None
        )

    def collect(self, noise: Noise) -> float:
        """Leave them in the supernet's parameters, and give the loss."""
        field, labels = self._exact, self._part.labels
        if field is None:
            random = np.random.default_rng(noise)
            rows = random.permutation(len(labels))[: self._sampler.targets_per_batch]
            field, labels = self._sampler.field(self._part.nodes[rows], random), labels[rows]
        tape = Tape(self._pool, ANY_STEP, noise)
        with FlushedDenormals():
            logits = self._supernet.forward(tape, field)
            tape.backward(logits, self._task.loss_gradient(logits.data, labels))
        return self._task.loss(logits.data, labels)


class _Adam:
    def __init__(self, parameters: list[Collected]) -> None:
        self._parameters, self._steps = parameters, 0

    def step(self) -> None:
        self._steps += 1
        first, second = CHOICE_BETAS
        for each in self._parameters:
            gradient = each.gradient + CHOICE_DECAY * each.data
            each.means[:] = first * each.means + (1 - first) * gradient
            each.squares[:] = second * each.squares + (1 - second) * gradient**2
            spread = np.sqrt(each.squares / (1 - second**self._steps)) + 1e-8
            each.data -= CHOICE_RATE * each.means / (1 - first**self._steps) / spread


class _Sgd:
    def __init__(self, parameters: list[Collected]) -> None:
        self._parameters = parameters

    def step(self, rate: float) -> None:
        length = math.sqrt(sum(np.vdot(each.gradient, each.gradient) for each in self._parameters))
        scale = LONGEST_GRADIENT / max(length, LONGEST_GRADIENT)
        for each in self._parameters:
            each.means[:] = MOMENTUM * each.means + scale * each.gradient + WEIGHT_DECAY * each.data
            each.data -= rate * each.means
