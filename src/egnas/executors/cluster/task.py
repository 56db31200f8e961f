"""What a Ray worker runs. Ray gives each run its own workers, so they can keep its trainer."""

import hashlib
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from egnas.core.job import Job, Result, Weights
from egnas.executors.base import Setup

if TYPE_CHECKING:
    from egnas.training import Trainer

_trainer: "Trainer | None" = None


@cache
def source_digest() -> str:
    """Unlike the version number, it tells apart two installs from different commits."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def train(
    digest: str, setup: Setup, job: Job, seconds_left: float | None, *donors: Weights
) -> tuple[Result, Weights | None]:
    """The donors come in the order of their ids."""
    deadline = None if seconds_left is None else time.monotonic() + seconds_left
    if digest != source_digest():
        raise ImportError("this node has another version of egnas")
    by_id = dict(zip(sorted(job.donor_ids), donors, strict=True))
    return _trainer_for(setup).train(job, setup.seed, by_id, deadline)


def _trainer_for(setup: Setup) -> "Trainer":
    global _trainer
    if _trainer is None:
        from egnas.training import prepare

        # Ray shows a job one GPU, whatever its number on the node.
        device = "cuda" if setup.device.startswith("cuda") else setup.device
        prepare(device)
        _trainer = setup._replace(device=device).trainer()
    return _trainer
