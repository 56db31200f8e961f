"""`egnas.estimators.network.selection` on a device, with the reasons for which a training ends."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from egnas.backends.torch.kernels.bookkeeping import DIVERGED, IS_BEST, RUNNING, judge
from egnas.backends.torch.pieces import uploaded
from egnas.core.calibration import FLATTEST, LARGEST_SCALE, SMALLEST_SCALE
from egnas.core.job import Job
from egnas.core.problem import Problem
from egnas.estimators.network.epochs import LARGEST_LOGIT
from egnas.estimators.network.gpu.task import GpuTask
from egnas.estimators.network.selection import Best


class Progress(NamedTuple):
    is_running: bool
    has_diverged: bool
    epochs: int
    best: Best
    # So many more epochs are sure to be needed, unless the training diverges.
    due: int


class EpochSelector:
    def __init__(self, problem: Problem, job: Job, device: str) -> None:
        self._job, self._is_steady = job, job.rule == "steady"
        self._task = GpuTask(problem.task, problem.validation.labels, device)
        self._fitness = problem.fitness
        self._blind_loss = problem.blind_loss() if self._is_steady else 1.0
        self._hurdle, self._patience = job.hurdle or (0, 0), job.patience or job.epochs
        limits = job.epochs, job.settled, self._patience, *self._hurdle, LARGEST_LOGIT
        self._limits = uploaded(np.array(limits, np.float64), device)
        self._record = self._limits.new_zeros(IS_BEST.value + 1)
        self._scale = self._task.weights.new_ones(())
        # Whether the latest epoch is the one to keep.
        self.is_best = self._record[IS_BEST.value]

    def observe(self, logits: Tensor, epoch: Tensor) -> None:
        calibrated = logits * self._refined_scale(logits, epoch) if self._is_steady else logits
        found = (
            logits.abs().amax(),
            self._fitness(self._task.score(logits)),
            self._task.loss(calibrated),
        )
        rule = self._blind_loss, self._task.task.score_weight, int(self._is_steady)
        judge((1,), self._record, self._limits, *found, *rule, num_warps=1)

    def progress(self) -> Progress:
        """The one read from the device. It waits for the epochs that were launched."""
        status, epochs, best_epoch, score, loss, merit, _, progressed_at, _ = self._record.tolist()
        best = Best(int(best_epoch), score, loss, merit if self._is_steady else None)
        ends = self._job.epochs, progressed_at + self._patience, self._hurdle[0]
        due = int(min((end - epochs for end in ends if end > epochs), default=0))
        return Progress(status == RUNNING.value, status == DIVERGED.value, int(epochs), best, due)

    def _refined_scale(self, logits: Tensor, epoch: Tensor) -> Tensor:
        """One step of `egnas.core.calibration.Calibrator`."""
        task, scale = self._task, self._scale.where(epoch != self._job.settled, 1)
        expected, weighted = task.task.expected_on_device(logits * scale), task.weights * logits
        slope = ((expected - task.targets) * weighted).sum()
        curvature = (task.task.slopes(logits, expected) * weighted).sum()
        wanted = (scale - slope / curvature.clamp(min=FLATTEST)).nan_to_num()
        bounded = wanted.clamp(scale / 2, scale * 2).clamp(SMALLEST_SCALE, LARGEST_SCALE)
        return self._scale.copy_(bounded)
