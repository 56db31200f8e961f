"""From the best trials to the members of the model. No test label is read here."""

import math
import time
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from egnas.api.caps import Caps
from egnas.api.settings import Settings
from egnas.core.graph import Floats
from egnas.core.problem import Problem
from egnas.model.ensemble import Member, choose_weights
from egnas.store.weights import WeightStore
from egnas.strategies.base import Trial


@dataclass(frozen=True)
class Finalist:
    trial: Trial
    member: Member
    # For every node.
    logits: Floats
    latency_ms: float


def run_finalists(
    trials: list[Trial], caps: Caps, store: WeightStore, due: float, room: float = math.inf
) -> list[Finalist]:
    """Best first, until `time.monotonic()` passes `due` or they take `room` bytes."""
    finalists = []
    for trial in trials:
        member = Member(trial.job.genome, store.load(trial.id))
        logits = caps.run(trial, member.weights)
        finalists.append(Finalist(trial, member, logits, caps.latencies[trial.id]))
        room -= logits.nbytes + 4 * trial.result.parameters
        if time.monotonic() >= due or room <= 0:
            break
    return finalists


def choose_members(
    finalists: list[Finalist], problem: Problem, settings: Settings, caps: Caps
) -> list[Finalist]:
    """The paper's strategies deliver their best network as it is; `auto` blends and calibrates."""
    if settings.strategy != "auto":
        return finalists[:1]

    def fits(positions: set[int]) -> bool:
        parameters = sum(finalists[at].trial.result.parameters for at in positions)
        return caps.hold(parameters, sum(finalists[at].latency_ms for at in positions))

    offered, validation = finalists[:1] if settings.single else finalists, problem.validation
    logits = [each.logits[validation.nodes] for each in offered]
    with threadpool_limits(1, "blas"):
        weights = choose_weights(problem.task, logits, validation.labels, fits)
    return [
        replace(each, member=replace(each.member, weight=weight))
        for each, weight in zip(offered, weights, strict=True)
        if weight
    ]
