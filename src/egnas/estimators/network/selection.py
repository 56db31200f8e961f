"""Which epoch of a training is kept, and whether the training still makes progress."""

import math
from typing import NamedTuple

import numpy as np

from egnas.core.calibration import Calibrator
from egnas.core.graph import Floats
from egnas.core.problem import Problem

# A smaller share of a blind guess's loss is kept, but is not worth waiting for.
LEAST_PROGRESS = 5e-4


class Best(NamedTuple):
    epoch: int = 0
    fitness: float = -math.inf
    loss: float = math.inf
    merit: float | None = None


class PaperRule:
    """The best score among the epochs at which the validation loss reached a new low."""

    def __init__(self, problem: Problem) -> None:
        self.best, self.progressed_at = Best(), 0
        self._fitness = problem.fitness
        self._task, self._labels = problem.task, problem.held_out.labels
        self._fast, self._record = problem.task.on_kernels(), -math.inf

    def is_best(self, epoch: int, logits: Floats) -> bool:
        loss = self._fast.loss(logits, self._labels)
        if -loss <= self._record:
            return False
        self._record, self.progressed_at = -loss, epoch
        score = self._score(logits)
        if score >= self.best.fitness:
            self.best = Best(epoch, score, loss)
        return self.best.epoch == epoch

    def _score(self, logits: Floats) -> float:
        # The plain task rounds as the delivered model will, which decides near ties.
        return self._fitness(self._task.score(self._task.expected(logits), self._labels))


class SteadyRule(PaperRule):
    """The best merit: the score, less the calibrated loss as a share of a blind guess's loss.

    A few hundred nodes give a score that jumps about by chance, and the loss steadies it.
    Calibration keeps a network that is right, but too sure or too shy, from being marked down.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._calibrator = Calibrator(self._fast, self._labels)
        self._blind_loss = problem.blind_loss()

    def _calibrated_loss(self, logits: Floats) -> float:
        return self._fast.loss(logits * np.float32(self._calibrator.refine(logits)), self._labels)

    def _standing(self, epoch: int, logits: Floats, loss: float) -> Best:
        score = self._score(logits)
        return Best(epoch, score, loss, self._task.score_weight * score - loss / self._blind_loss)

    def is_best(self, epoch: int, logits: Floats) -> bool:
        now = self._standing(epoch, logits, self._calibrated_loss(logits))
        assert now.merit is not None
        if now.merit <= self._record:
            return False
        self._record, self.progressed_at, self.best = now.merit, epoch, now
        return True


class LossRule(SteadyRule):
    """The lowest calibrated loss. Its epoch is a number of rounds that a refit can trust."""

    def is_best(self, epoch: int, logits: Floats) -> bool:
        if (loss := self._calibrated_loss(logits)) >= self.best.loss:
            return False
        if -loss > self._record + LEAST_PROGRESS * self._blind_loss:
            self._record, self.progressed_at = -loss, epoch
        self.best = self._standing(epoch, logits, loss)
        return True


RULES = {"paper": PaperRule, "steady": SteadyRule, "loss": LossRule}
