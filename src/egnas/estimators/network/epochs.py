"""The epochs of one training, from the host: when it stops, and which epoch it keeps."""

import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.core.job import Job, Weights, fits_of, joined_fits
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.selection import RULES, Best

type Status = Literal["ok", "stopped", "failed"]

# Beyond this, a loss would overflow float32.
LARGEST_LOGIT = 1e30
# Early on, one epoch changes too much to pass over it.
WATCHED_EPOCHS = 10


class Learner(Protocol):
    """One fit in training."""

    def step(self, noise: Noise, schedule: Schedule) -> None: ...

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
    # For the held-out nodes, if the back end has them at hand.
    logits: Floats | None = None
    # Where the genome does not tell.
    parameters: int | None = None
    # What a supernet chose.
    chosen: Genome | None = None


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
        learners = [
            self.learner(fold, job.genome, own, job.batch_nodes)
            for fold, own in zip(problem.by_fold, fits_of(weights), strict=True)
        ]
        del weights
        yield
        return fit_epochs(learners, problem, job, seed, stopping_before(deadline))


@np.errstate(all="ignore")  # A candidate that diverges is reported in its result.
def fit_epochs(
    learners: Sequence[Learner],
    problem: Problem,
    job: Job,
    seed: int,
    should_stop: Callable[[], bool],
) -> Fitted:
    """The folds go in step and keep one epoch, so that no small fold's luck chooses its own."""
    rule, kept = RULES[job.rule](problem), None
    status: Status = "ok"
    marked = job.epochs, job.settled, job.hurdle and job.hurdle[0]
    for epoch in range(1, job.epochs + 1):
        for fold, learner in enumerate(learners):
            learner.step(Noise(seed + fold, epoch), Schedule.at(epoch, job))
        is_due = epoch <= WATCHED_EPOCHS or epoch % job.stride == 0 or epoch in marked
        is_late = epoch < job.epochs and should_stop()
        if not (is_due or is_late):
            continue
        logits = np.concatenate([learner.validation_logits() for learner in learners])
        if not np.abs(logits).max() < LARGEST_LOGIT:
            return Fitted("failed", epoch, rule.best, None)
        if epoch == job.settled:
            rule = RULES[job.rule](problem)
        if rule.is_best(epoch, logits):
            kept = logits
            for learner in learners:
                learner.keep()
        if job.patience and epoch - rule.progressed_at >= job.patience:
            break
        if job.hurdle and epoch == job.hurdle[0] and (rule.best.merit or 0) < job.hurdle[1]:
            break
        if is_late:
            status = "stopped"
            break
    return Fitted(status, epoch, rule.best, joined_fits([each.kept() for each in learners]), kept)


def stopping_before(deadline: float | None) -> Callable[[], bool]:
    """Says yes once another epoch as long as the latest would end too late."""
    latest = time.monotonic()

    def should_stop() -> bool:
        nonlocal latest
        before, latest = latest, time.monotonic()
        return deadline is not None and latest + (latest - before) >= deadline

    return should_stop
