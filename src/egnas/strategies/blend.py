"""The running ensemble by which `auto` judges what a candidate adds."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from egnas.strategies.base import Trial


class Blend(NamedTuple):
    """Each job mixes its own logits into the blend that was best when it began."""

    # The job with whose weights the blend's logits are stored.
    holder: int | None = None
    loss: float = math.inf
    # By job, what it counts. They sum to 1.
    shares: Mapping[int, float] = {}

    def joined_by(self, trial: Trial) -> "Blend":
        share, loss = trial.result.blend_share, trial.result.blend_loss
        if not share or loss is None:
            return self
        rest = {job: each * (1 - share) for job, each in self.shares.items()}
        return Blend(trial.id, loss, {**rest, trial.id: share})
