"""After the search: build the model, score it, and write the run's files.

This is the only place that reads the test labels.
"""

import math
import time
from importlib.metadata import version
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from egnas import report
from egnas.core.genome import LABELS
from egnas.core.graph import Floats
from egnas.core.memory import MemoryPlan
from egnas.core.profile import Profile
from egnas.core.task import Task
from egnas.data import Dataset
from egnas.estimators import warm_up
from egnas.model import baselines
from egnas.model import file as model_file
from egnas.model import predictions as prediction_file
from egnas.model.ensemble import Ensemble
from egnas.model.model import Model
from egnas.model.predictions import prediction_table, write_table
from egnas.pipeline.budget import Budget
from egnas.pipeline.finalists import Finalist, choose_ensembles, run_finalists
from egnas.pipeline.leaderboard import Leaderboard
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.run import Run
from egnas.pipeline.settings import Settings
from egnas.store.files import check_replaceable
from egnas.store.folder import MODEL, PREDICTIONS, REPORT, SUMMARY, RunFolder

# The shares of a time limit that running the finalists and the no-graph baseline may take.
FINALISTS_SHARE, BASELINE_SHARE = 0.06, 0.05


def check_writable(folder: RunFolder) -> None:
    """A resumed run replaces its results, unless a user has since put files in their place."""
    model_file.check_writable(folder.path / MODEL)
    prediction_file.check_writable(folder.path / PREDICTIONS)
    report.check_writable(folder.path / REPORT)
    check_replaceable(
        folder.path / SUMMARY, lambda _: "best_trial" in folder.read(SUMMARY), "a summary"
    )


def closing_seconds(profile: Profile, finalists: int, budget: Budget) -> float:
    """Running the finalists and writing the predictions both grow with the graph."""
    nodes, edges = profile.whole
    values = nodes * (profile.entries or profile.features / 4)
    one = (edges + values + 10 * nodes) * 5e-8
    running = max(min(finalists * one, FINALISTS_SHARE * (budget.seconds or 0)), one)
    baseline = baselines.EPOCHS * profile.epoch_seconds(baselines.PERCEPTRON)
    return running + _writing_seconds(profile) + min(baseline, _baseline_seconds(budget))


def deliver(
    settings: Settings,
    dataset: Dataset,
    profile: Profile,
    leaderboard: Leaderboard,
    limits: ModelLimits,
    folder: RunFolder,
    budget: Budget,
) -> Run:
    problem = dataset.problem
    warm_up(baselines.PERCEPTRON)
    due = time.monotonic() + budget.seconds_to_deliver() - _writing_seconds(profile)
    no_graph = _no_graph_baseline(dataset, profile, settings.seed, _baseline_seconds(budget))
    room = MemoryPlan(profile, settings.memory_cap).spare
    finalists = run_finalists(leaderboard.finalists, limits, folder.weights, due, room)
    with threadpool_limits(1, "blas"):
        best, (held, ensembles) = (
            finalists[0],
            choose_ensembles(finalists, problem, settings, limits),
        )
    members, share = [each.member for each in held], profile.label_rate
    model = Model(members, ensembles, problem.task, dataset.classes, dataset.encoding, share)
    model.save(folder.path / MODEL)
    task, at_hand = ensembles[0].deciding(problem.task), dict(enumerate(e.logits for e in held))
    expected = model.expected(problem.graph, ensembles[0], limits.known, at_hand=at_hand)
    predictions = prediction_table(dataset.ids, expected, task, dataset.classes)
    predictions.insert(1, "split", dataset.split)
    write_table(predictions, folder.path / PREDICTIONS)
    folder.write(
        SUMMARY,
        {
            "version": version("egnas"),
            "name": dataset.summary.name,
            "strategy": settings.strategy,
            "task": task.name,
            "metric": problem.task.metric,
            **_test_results(task, expected, dataset),
            "decision": task.decision(dataset.classes),
            "nodes": problem.graph.nodes,
            "features": problem.graph.width,
            "classes": dataset.classes,
            "interrupted": budget.interrupted,
            "trials": leaderboard.trials,
            "epochs": leaderboard.epochs,
            "best_trial": best.trial.id,
            "genome": best.trial.job.genome.to_dict(),
            "best_single": {
                **_scores(problem.task.expected(best.logits), dataset),
                "parameters": best.trial.result.parameters,
                "latency_ms": best.latency_ms,
            },
            **_makeup(ensembles[0], held),
            "fallbacks": [_fallback(model, each, held, dataset) for each in ensembles[1:]],
            "top_five": _top_five(finalists[:5], dataset),
            "latencies": {str(each.trial.id): each.latency_ms for each in finalists},
            "baselines": {
                task.baseline: _scores(problem.baseline(problem.graph.nodes), dataset),
                "no_graph": None if no_graph is None else _scores(no_graph, dataset),
            },
            "settings": settings.model_dump(mode="json", exclude={"out", "quiet", "address"}),
            "data": dataset.summary.to_dict(),
            "seconds": round(budget.elapsed(), 3),
        },
    )
    report.write_report(folder.path)
    return Run.finished(folder, model, predictions)


def _writing_seconds(profile: Profile) -> float:
    return profile.whole.nodes * (profile.outputs + 3) * 1e-6


def _baseline_seconds(budget: Budget) -> float:
    share = BASELINE_SHARE * (budget.seconds or math.inf)
    return min(share, budget.seconds_to_deliver() / 2)


def _no_graph_baseline(
    dataset: Dataset, profile: Profile, seed: int, seconds: float
) -> Floats | None:
    needed = baselines.FEWEST_EPOCHS * profile.epoch_seconds(baselines.PERCEPTRON)
    if not dataset.encoding.has_own_features or needed > seconds:
        return None
    return baselines.without_graph(dataset.problem, seed, time.monotonic() + seconds)


def _makeup(ensemble: Ensemble, held: list[Finalist]) -> dict[str, Any]:
    used = [(each, weight) for each, weight in zip(held, ensemble.weights, strict=True) if weight]
    return {
        "parameters": sum(each.trial.result.parameters for each, _ in used),
        "latency_ms": round(sum(each.latency_ms for each, _ in used), 3),
        "members": [{"trial": each.trial.id, "weight": weight} for each, weight in used],
        "needs": sorted(ensemble.needs),
    }


def _fallback(
    model: Model, ensemble: Ensemble, held: list[Finalist], dataset: Dataset
) -> dict[str, Any]:
    def logits_of(position: int) -> Floats:
        member = model.members[position]
        is_blind = member.genome.label_input and LABELS not in ensemble.needs
        return (
            member.logits(dataset.problem.graph, model.task) if is_blind else held[position].logits
        )

    expected = ensemble.expected(model.task, logits_of)
    scores = _scores(expected, dataset, ensemble.deciding(model.task))
    return {**scores, **_makeup(ensemble, held)}


def _test_results(task: Task, expected: Floats, dataset: Dataset) -> dict[str, Any]:
    holdout = dataset.holdout
    has_test = bool(len(holdout.nodes))
    on = holdout if has_test else dataset.problem.validation
    details = task.details(expected[on.nodes], on.labels)
    return {
        **_scores(expected, dataset, task),
        "test_interval": task.interval(expected[on.nodes], on.labels) if has_test else None,
        **{
            key: {"on": "test" if has_test else "validation", **each}
            for key, each in details.items()
        },
    }


def _scores(
    expected: Floats, dataset: Dataset, task: Task | None = None
) -> dict[str, float | None]:
    task, parts = (
        task or dataset.problem.task,
        {"validation": dataset.problem.validation, "test": dataset.holdout},
    )
    return {
        name: task.score(expected[part.nodes], part.labels) if len(part.nodes) else None
        for name, part in parts.items()
    }


def _top_five(finalists: list[Finalist], dataset: Dataset) -> dict[str, Any]:
    validation = [finalist.trial.result.score or 0.0 for finalist in finalists]
    task = dataset.problem.task
    scores = [_scores(task.expected(each.logits), dataset)["test"] for each in finalists]
    test = [score for score in scores if score is not None]
    return {
        "trials": [finalist.trial.id for finalist in finalists],
        "validation_mean": float(np.mean(validation)),
        "validation_deviation": float(np.std(validation)),
        "test_mean": float(np.mean(test)) if test else None,
        "test_deviation": float(np.std(test)) if test else None,
    }
