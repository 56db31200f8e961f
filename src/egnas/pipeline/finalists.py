"""From the best trials to the members of the model. No test label is read here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from egnas.core.genome import LABELS, LACKS
from egnas.core.graph import Floats
from egnas.core.job import BLEND, HELD_OUT
from egnas.core.problem import Problem
from egnas.estimators.catalogue import held_out_logits
from egnas.model.ensemble import Ensemble, Member, choose_weights, combined
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.settings import Settings
from egnas.store.weights import WeightStore
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES


@dataclass(frozen=True, eq=False)
class Finalist:
    """It is loaded and run only when something asks for that."""

    trial: Trial
    problem: Problem
    limits: ModelLimits
    store: WeightStore
    # Those whose answers must come from the fits of the search.
    nodes: np.ndarray | slice
    # Whether it is run without the labels that it could read.
    is_blind: bool = False

    @cached_property
    def member(self) -> Member:
        weights = self.store.load(self.trial.id)
        own = {name: each for name, each in weights.items() if name not in (HELD_OUT, BLEND)}
        return Member(self.trial.job.genome, own)

    @cached_property
    def logits(self) -> Floats:
        """A row per node. Those of `nodes` and the held-out ones are filled."""
        problem, nodes = self.problem, self.nodes
        logits = np.zeros((problem.graph.nodes, problem.task.outputs), np.float32)
        if len(logits[nodes, 0]):
            blindly = partial(self.member.logits, problem.graph, problem.task)
            run = blindly if self.is_blind else partial(self.limits.run, self.trial.id, self.member)
            logits[nodes] = run(nodes=nodes)
        if problem.folds > 1:
            logits[problem.held_out.nodes] = self.held_out
        return logits

    @cached_property
    def held_out(self) -> Floats:
        if self.problem.folds == 1:
            return self.logits[self.problem.validation.nodes]
        if self._stored is not None:
            return self._stored
        return held_out_logits(self.member.genome, self.member.weights, self.problem, self.is_blind)

    @property
    def sampled(self) -> Floats:
        """The logits of `Problem.stored_rows`."""
        return self.held_out[self.problem.stored_rows] if self._stored is None else self._stored

    @cached_property
    def _stored(self) -> Floats | None:
        return None if self.is_blind else self.store.tensor(self.trial.id, HELD_OUT)


class Delivered(NamedTuple):
    """What the model holds of a finalist."""

    trial: int
    member: Member
    parameters: int
    is_refit: bool = False

    @classmethod
    def of(cls, finalist: Finalist) -> "Delivered":
        return cls(finalist.trial.id, finalist.member, finalist.trial.result.parameters)


class Choice(NamedTuple):
    # Their order is that of each ensemble's weights.
    members: list[Finalist]
    ensembles: list[Ensemble]


def choose_ensembles(
    finalists: list[Finalist], settings: Settings, can_run: Callable[[list[Finalist]], bool]
) -> Choice:
    """The best ensemble, and one for each lack of a graph that no better one can do with.

    The paper's strategies deliver their best network, with its own decisions; `auto` blends.
    The best that does without labels or ids is a member even if no time is left to run it.
    """
    by_id, chosen = {each.trial.id: each for each in finalists}, list[tuple[Ensemble, list[int]]]()
    problem, limits = finalists[0].problem, finalists[0].limits

    def fits(ids: Collection[int]) -> bool:
        """A prediction runs one ensemble, but the file holds all."""
        parameters = sum(by_id[at].trial.result.parameters for at in {*held, *ids})
        return limits.hold(parameters, sum(limits.latencies.get(at, 0) for at in ids))

    def may_join(ids: Collection[int]) -> bool:
        return fits(ids) and can_run([by_id[at] for at in {*held, *ids}])

    held = {finalists[0].trial.id}
    for leader in _leaders([each.trial for each in finalists]):
        if fits([leader.id]):
            held.add(leader.id)
    for lacking in LACKS:
        if any(not ensemble.needs & lacking for ensemble, _ in chosen):
            continue
        able = [each for at, each in by_id.items() if at in held or fits([at])]
        if offered := _offered(able, lacking):
            blends = STRATEGIES[settings.strategy].blends and not settings.single
            weights = _weights(offered, problem, may_join) if blends else {offered[0].trial.id: 1.0}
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


def _offered(finalists: list[Finalist], lacking: frozenset[str]) -> list[Finalist]:
    """If all read labels, the best runs without any, as a network did in a share of its steps."""
    if able := [each for each in finalists if not each.trial.job.genome.needs & lacking]:
        return able
    blind = [each for each in finalists if not each.trial.job.genome.needs & lacking - {LABELS}]
    return [replace(each, is_blind=True) for each in blind[:1]]


def _weights(
    offered: list[Finalist], problem: Problem, fits: Callable[[list[int]], bool]
) -> dict[int, float]:
    ids, labels = [each.trial.id for each in offered], problem.held_out.labels[problem.stored_rows]
    logits = [each.sampled for each in offered]
    weights = choose_weights(
        problem.task, logits, labels, lambda chosen: fits([ids[at] for at in chosen])
    )
    return {at: weight for at, weight in zip(ids, weights, strict=True) if weight}


def _calibrated(
    used: list[Finalist], weights: list[float], problem: Problem, settings: Settings
) -> Ensemble:
    task, labels = problem.task, problem.held_out.labels
    logits = combined(weights, (each.held_out for each in used))
    scale, bias = task.calibrate(problem.train.labels, logits, labels)
    expected = task.expected((scale * logits + bias).astype(np.float32))
    # A search that does not blend chose its network by the answers that it gives without the bias.
    offsets = task.best_offsets(
        expected, labels, None if STRATEGIES[settings.strategy].blends else -bias
    )
    needs = frozenset().union(*(each.member.genome.needs for each in used))
    scaled = tuple(scale * weight for weight in weights)
    return Ensemble(needs, scaled, tuple(bias.tolist()), tuple(offsets.tolist()))
