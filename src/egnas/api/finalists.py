"""From the best trials to the members of the model. No test label is read here."""

import math
import time
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from egnas.api.settings import Settings
from egnas.coordinator.budget import Budget
from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.problem import Problem
from egnas.model.ensemble import Member, choose_weights
from egnas.store.weights import WeightStore
from egnas.strategies.base import Trial
from egnas.training import predict

# A quick pass is timed again, as a first one also pays for cold caches.
TIMED_PASSES = 3
TIMING_SECONDS = 0.04


@dataclass(frozen=True)
class Finalist:
    trial: Trial
    member: Member
    # For every node.
    logits: Floats
    latency_ms: float


def run_finalists(
    trials: list[Trial], problem: Problem, settings: Settings, store: WeightStore, budget: Budget
) -> list[Finalist]:
    """Those within `--max-latency`, best first, as far as the time allows."""
    finalists, quickest = [], math.inf
    for trial in trials:
        finalist = _run(trial, Member(trial.job.genome, store.load(trial.id)), problem, settings)
        quickest = min(quickest, finalist.latency_ms)
        if finalist.latency_ms <= (settings.max_latency or math.inf):
            finalists.append(finalist)
        if finalists and budget.is_spent():
            break
    if not finalists:
        raise InputError(
            f"the quickest of the best models takes {quickest:g} ms; raise --max-latency"
        )
    return finalists


def choose_members(
    finalists: list[Finalist], problem: Problem, settings: Settings
) -> list[Finalist]:
    """The paper's strategies deliver their best network as it is; `auto` blends and calibrates."""
    if settings.strategy != "auto":
        return finalists[:1]

    def fits(positions: set[int]) -> bool:
        parameters = sum(finalists[at].trial.result.parameters for at in positions)
        latency = sum(finalists[at].latency_ms for at in positions)
        is_small = parameters <= (settings.max_parameters or math.inf)
        return is_small and latency <= (settings.max_latency or math.inf)

    offered, validation = finalists[:1] if settings.single else finalists, problem.validation
    logits = [each.logits[validation.nodes] for each in offered]
    with threadpool_limits(1, "blas"):
        weights = choose_weights(problem.task, logits, validation.labels, fits)
    return [
        replace(each, member=replace(each.member, weight=weight))
        for each, weight in zip(offered, weights, strict=True)
        if weight
    ]


def _run(trial: Trial, member: Member, problem: Problem, settings: Settings) -> Finalist:
    inputs = problem.graph, problem.task, settings.device, problem.train
    seconds: list[float] = []
    # Setting the limit takes as long as a small model's pass, so it stays off the clock.
    with threadpool_limits(1, "blas"):
        while len(seconds) < TIMED_PASSES and sum(seconds) < TIMING_SECONDS:
            began = time.perf_counter()
            logits = predict(member.genome, member.weights, *inputs)
            seconds.append(time.perf_counter() - began)
    return Finalist(trial, member, logits, round(1000 * min(seconds), 3))
