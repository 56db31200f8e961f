"""What a strategy asks for, and what it is told."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.core.problem import Labelled, Problem

# Named as in the plain model's `state_dict`, such as "layers.0.weight".
type Weights = dict[str, Floats]
# Statistics of the data, which no gradient changes.
UNTRAINED = ("running_mean", "running_variance", "column_scales")
# Stored beside a job's weights: its logits for the held-out nodes, and those of its blend.
HELD_OUT, BLEND = "held_out", "blend"
# How the error of a job begins if this machine cannot run its estimator.
UNAVAILABLE = "left out"


def joined_fits(fits: Sequence[Weights]) -> Weights:
    """A candidate that was fitted several times answers with the mean of its fits' logits."""
    if len(fits) == 1:
        return fits[0]
    return {f"fits.{at}.{name}": fit[name] for at, fit in enumerate(fits) for name in fit}


def fits_of(weights: Weights) -> list[Weights]:
    """Each fit's own tensors, and those that they share."""
    shared: Weights = {}
    fits: dict[int, Weights] = {}
    for name, tensor in weights.items():
        if own := re.fullmatch(r"fits\.([0-9]+)\.(.+)", name):
            fits.setdefault(int(own[1]), {})[own[2]] = tensor
        elif name not in (HELD_OUT, BLEND):
            shared[name] = tensor
    return [shared | fits[at] for at in sorted(fits)] or [shared]


def for_more_labels(weights: Weights, factor: float) -> Weights:
    """Weights that answer as before when they are shown so many times as many labels."""
    scale = np.float32(1 / factor)
    return {key: e * scale if key.endswith("label_weight") else e for key, e in weights.items()}


def layer_part[T](named: Mapping[str, T], position: int) -> dict[str, T]:
    """One layer's entries, under their short names."""
    return part_of(named, f"layers.{position}.")


def part_of[T](named: Mapping[str, T], prefix: str) -> dict[str, T]:
    return {name[len(prefix) :]: each for name, each in named.items() if name.startswith(prefix)}


@dataclass(frozen=True)
class Job:
    """One candidate to train."""

    id: int
    genome: Genome
    epochs: int
    generation: int = 0
    # Stop after so many epochs without progress, as the job's rule defines it.
    patience: int | None = None
    parents: tuple[int, ...] = ()
    # Per layer, the job whose tensors it starts from, or None. Empty: all start afresh.
    donors: tuple[int | None, ...] = ()
    # How the epoch to keep is chosen; see `egnas.estimators.network.selection`.
    rule: Literal["paper", "steady", "loss"] = "paper"
    # After its first epochs, a CPU validates only after every so many.
    stride: int = 1
    # The learning rate rises to its full value over so many epochs.
    warm_up: int = 0
    # Epochs before this one are kept only if the training ends before it.
    settled: int = 0
    # An epoch and a merit: stop at that epoch unless that merit was reached.
    hurdle: tuple[int, float] | None = None
    # First train a supernet of as many layers for so long, and then what it chooses instead.
    supernet_epochs: int = 0
    # What that supernet chooses among: each layer's aggregators, then the merges. Empty: all.
    candidates: tuple[tuple[str, ...], ...] = ()
    # The bytes that it is expected to take.
    memory: int = 0
    # Train on sampled neighbourhoods of at most so many nodes, as the whole would not fit.
    batch_nodes: int | None = None
    # The job that holds the best blend so far, which this one tries to improve.
    blend: int | None = None
    # Learn from these labels and the validation labels too.
    refit: Labelled | None = None
    # For a refit: what stands in for the search's problem.
    problem: Problem | None = None

    @property
    def donor_ids(self) -> set[int]:
        return {donor for donor in (*self.donors, self.blend) if donor is not None}

    @property
    def inherited(self) -> list[bool]:
        return [donor is not None for donor in self.donors or [None] * len(self.genome.layers)]

    def seed(self, run_seed: int) -> int:
        return int(np.random.SeedSequence([run_seed, self.id]).generate_state(1)[0])


@dataclass(frozen=True)
class Result:
    """How a job went. Score and loss are on the held-out nodes, at the epoch that was kept."""

    id: int
    # "stopped": the time limit cut the training short. The last two leave no weights.
    status: Literal["ok", "stopped", "failed", "too-large"]
    score: float | None = None
    loss: float | None = None
    epochs: int = 0
    best_epoch: int = 0
    parameters: int = 0
    seconds: float = 0.0
    error: str | None = None
    # What the job's rule ranks candidates by, if that is not the score.
    merit: float | None = None
    # Where a lower score is better, what stands for it in a search; see `Problem.fitness`.
    fitness: float | None = None
    # The genome that a supernet chose.
    chosen: Genome | None = None
    # Its best share in a blend with `Job.blend`, and that blend's loss over a blind guess's.
    blend_share: float | None = None
    blend_loss: float | None = None

    @classmethod
    def too_large(cls, job: Job, parameters: int, cause: str) -> Self:
        return cls(job.id, "too-large", parameters=parameters, error=f"too large: {cause}")

    @property
    def has_weights(self) -> bool:
        return self.status in ("ok", "stopped")
