"""The epochs of one training, from the host: when it stops, and which epoch it keeps."""

import time
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from typing import Literal, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.core.job import Job, Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.training.objective import Pace
from egnas.training.selection import RULES, Best

T = TypeVar("T")
# Work that yields whenever it waits for a GPU, so that one thread can keep several jobs going.
Steps: TypeAlias = Generator[None, None, T]
Status: TypeAlias = Literal["ok", "stopped", "failed"]

# Beyond this, a loss would overflow float32.
LARGEST_LOGIT = 1e30


class Learner(Protocol):
    """One network in training."""

    def step(self, noise: Noise, pace: Pace) -> None: ...

    def validation_logits(self) -> Floats: ...

    def keep(self) -> None:
        """Remember the present weights."""

    def kept(self) -> Weights: ...


class Fitted(NamedTuple):
    status: Status
    epochs: int
    best: Best
    # None if it failed.
    weights: Weights | None


class HostBackend:
    """A back end whose learners the host takes through each epoch."""

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> Learner:
        raise NotImplementedError

    def fit(
        self,
        problem: Problem,
        job: Job,
        weights: Weights,
        seed: int,
        deadline: float | None,
    ) -> Steps[Fitted]:
        learner = self.learner(problem, job.genome, weights, job.batch_nodes)
        del weights
        yield
        return _fit(learner, problem, job, seed, stopping_before(deadline))


@np.errstate(all="ignore")  # A candidate that diverges is reported in its result.
def _fit(
    learner: Learner, problem: Problem, job: Job, seed: int, should_stop: Callable[[], bool]
) -> Fitted:
    rule = RULES[job.rule](problem)
    for epoch in range(1, job.epochs + 1):
        learner.step(Noise(seed, epoch), Pace.at(epoch, job))
        logits = learner.validation_logits()
        if not np.abs(logits).max() < LARGEST_LOGIT:
            return Fitted("failed", epoch, rule.best, None)
        if epoch == job.settled:
            rule = RULES[job.rule](problem)
        if rule.is_best(epoch, logits):
            learner.keep()
        if job.patience and epoch - rule.progressed_at >= job.patience:
            break
        if job.hurdle and epoch == job.hurdle[0] and (rule.best.merit or 0) < job.hurdle[1]:
            break
        if epoch < job.epochs and should_stop():
            return Fitted("stopped", epoch, rule.best, learner.kept())
    return Fitted("ok", epoch, rule.best, learner.kept())


def stopping_before(deadline: float | None) -> Callable[[], bool]:
    """Says yes once another epoch as long as the latest would end too late."""
    latest = time.monotonic()

    def should_stop() -> bool:
        nonlocal latest
        before, latest = latest, time.monotonic()
        return deadline is not None and latest + (latest - before) >= deadline

    return should_stop


def together(works: Iterable[Steps[T]], at_once: int) -> list[T]:
    """The results, in order, of works that take turns."""
    waiting, running, results = enumerate(works), dict[int, Steps[T]](), {}
    while running := running | dict(islice(waiting, at_once - len(running))):
        for number, steps in list(running.items()):
            try:
                next(steps)
            except StopIteration as end:
                results[number] = end.value
                del running[number]
    return [results[number] for number in sorted(results)]


def finished(steps: Steps[T]) -> T:
    return together([steps], 1)[0]
