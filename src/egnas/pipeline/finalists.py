"""From the best trials to the members of the model. No test label is read here."""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from egnas.core.genome import LABELS, LACKS
from egnas.core.graph import Floats
from egnas.core.problem import Problem
from egnas.model.ensemble import Ensemble, Member, choose_weights, combined
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.settings import Settings
from egnas.store.weights import WeightStore
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES

USUAL_MEMBERS = 6


@dataclass(frozen=True)
class Finalist:
    trial: Trial
    member: Member
    # For every node.
    logits: Floats
    latency_ms: float


class Choice(NamedTuple):
    # Their order is that of each ensemble's weights.
    members: list[Finalist]
    ensembles: list[Ensemble]


def run_finalists(
    trials: list[Trial], limits: ModelLimits, store: WeightStore, due: float, room: float = math.inf
) -> list[Finalist]:
    """Best first, until `time.monotonic()` passes `due` or they take `room` bytes.

    The best that does without labels or ids runs in any case.
    """
    finalists, leaders = [], _leaders(trials)
    for trial in [*leaders, *(each for each in trials if each not in leaders)]:
        if trial not in leaders and (time.monotonic() >= due or room <= 0):
            break
        member = Member(trial.job.genome, store.load(trial.id))
        logits = limits.run(trial, member.weights)
        finalists.append(Finalist(trial, member, logits, limits.latencies[trial.id]))
        room -= logits.nbytes + 4 * trial.result.parameters
        # A member that reads labels runs again for the labelled nodes.
        if member.genome.label_input and len(finalists) <= USUAL_MEMBERS:
            due -= limits.latencies[trial.id] / 1000
    return sorted(finalists, key=lambda each: trials.index(each.trial))


def choose_ensembles(
    finalists: list[Finalist], problem: Problem, settings: Settings, limits: ModelLimits
) -> Choice:
    """The best ensemble, and one for each lack of a graph that no better one can do with.

    The paper's strategies deliver their best network, with its own decisions; `auto` blends.
    """
    by_id, chosen = {each.trial.id: each for each in finalists}, list[tuple[Ensemble, list[int]]]()

    def fits(ids: Collection[int]) -> bool:
        """A prediction runs one ensemble, but the file holds all."""
        parameters = sum(by_id[at].trial.result.parameters for at in {*held, *ids})
        return limits.hold(parameters, sum(by_id[at].latency_ms for at in ids))

    held = {finalists[0].trial.id}
    for leader in _leaders([each.trial for each in finalists]):
        if fits([leader.id]):
            held.add(leader.id)
    for lacking in LACKS:
        if any(not ensemble.needs & lacking for ensemble, _ in chosen):
            continue
        able = [each for at, each in by_id.items() if at in held or fits([at])]
        if offered := _offered(able, lacking, problem):
            blends = STRATEGIES[settings.strategy].blends and not settings.single
            weights = _weights(offered, problem, fits) if blends else {offered[0].trial.id: 1.0}
            used = [each for each in offered if each.trial.id in weights]
            ensemble = _calibrated(used, [*weights.values()], problem, settings)
            chosen.append((replace(ensemble, needs=ensemble.needs - lacking), [*weights]))
            held |= weights.keys()
    ids = [*dict.fromkeys(at for _, own in chosen for at in own)]
    ensembles = [
        replace(each, weights=tuple(each.weights[own.index(at)] if at in own else 0 for at in ids))
        for each, own in chosen
    ]
    return Choice([by_id[at] for at in ids], ensembles)


def _leaders(trials: list[Trial]) -> list[Trial]:
    able = ([each for each in trials if not each.job.genome.needs & lack][:1] for lack in LACKS)
    return [*{each.id: each for found in able for each in found}.values()]


def _offered(
    finalists: list[Finalist], lacking: frozenset[str], problem: Problem
) -> list[Finalist]:
    """If all read labels, the best runs without any, as it did in a share of its steps."""
    if able := [each for each in finalists if not each.member.genome.needs & lacking]:
        return able
    blind = [each for each in finalists if not each.member.genome.needs & lacking - {LABELS}][:1]
    return [replace(each, logits=each.member.logits(problem.graph, problem.task)) for each in blind]


def _weights(
    offered: list[Finalist], problem: Problem, fits: Callable[[list[int]], bool]
) -> dict[int, float]:
    ids, validation = [each.trial.id for each in offered], problem.validation
    logits = [each.logits[validation.nodes] for each in offered]
    weights = choose_weights(
        problem.task, logits, validation.labels, lambda chosen: fits([ids[at] for at in chosen])
    )
    return {at: weight for at, weight in zip(ids, weights, strict=True) if weight}


def _calibrated(
    used: list[Finalist], weights: list[float], problem: Problem, settings: Settings
) -> Ensemble:
    task, labels = problem.task, problem.validation.labels
    logits = combined(weights, (each.logits[problem.validation.nodes] for each in used))
    scale, bias = task.calibrate(problem.train.labels, logits, labels)
    expected = task.expected((scale * logits + bias).astype(np.float32))
    # A search that does not blend chose its network by the answers that it gives without the bias.
    offsets = task.best_offsets(
        expected, labels, None if STRATEGIES[settings.strategy].blends else -bias
    )
    needs = frozenset().union(*(each.member.genome.needs for each in used))
    scaled = tuple(scale * weight for weight in weights)
    return Ensemble(needs, scaled, tuple(bias.tolist()), tuple(offsets.tolist()))
