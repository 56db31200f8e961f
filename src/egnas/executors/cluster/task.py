"""What a Ray worker runs. Ray gives each run its own workers, so they can keep its trainer."""

import hashlib
import os
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from egnas.core.devices import is_cuda
from egnas.core.job import Job, Result, Weights
from egnas.executors.base import Setup

if TYPE_CHECKING:
    from egnas.estimators import Trainer

_trainers: dict[str, "Trainer"] = {}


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
    outcome = _trainer_for(setup).train(job, setup.seed, by_id, deadline)
    if is_cuda(setup.device):
        import torch

        # Other workers' jobs share the card, and cannot use what this one has cached.
        torch.cuda.empty_cache()
    return outcome


def _trainer_for(setup: Setup) -> "Trainer":
    device = assigned_gpu() if is_cuda(setup.device) else setup.device
    if device not in _trainers:
        from egnas.estimators import prepare

        prepare(device)
        _trainers[device] = setup._replace(device=device).trainer()
    return _trainers[device]


def assigned_gpu() -> str:
    """The card of which Ray gave this job a share. The worker sees all of its node's."""
    import ray

    own, visible = str(ray.get_gpu_ids()[0]), os.environ.get("CUDA_VISIBLE_DEVICES")
    return f"cuda:{visible.split(',').index(own) if visible else own}"
