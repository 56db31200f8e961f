"""`summary.json`. Only this and a refit read the test labels."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from egnas.core.genome import LABELS
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.data import Dataset
from egnas.data.raw import Keys
from egnas.model.ensemble import Ensemble
from egnas.model.predictions import keyed_table
from egnas.pipeline.budget import Budget
from egnas.pipeline.finalists import Choice, Delivered, Finalist
from egnas.pipeline.leaderboard import Leaderboard
from egnas.pipeline.settings import Settings
from egnas.tasks import Links


class Outcome(NamedTuple):
    choice: Choice
    delivered: list[Delivered]
    # Best first, with their logits.
    top_five: dict[Finalist, Floats]
    # For every node: the answers of the model, and of the baseline that sees no edge.
    expected: Floats
    no_graph: Floats | None
    # What the model relies on, best first; None if there was no time to measure it.
    importance: list[dict[str, Any]] | None = None


def summary_of(
    outcome: Outcome, settings: Settings, dataset: Dataset, leaderboard: Leaderboard, budget: Budget
) -> dict[str, Any]:
    problem, (first, *fallbacks) = dataset.problem, outcome.choice.ensembles
    task, best, held = first.deciding(problem.task), next(iter(outcome.top_five)), problem.held_out
    expected, no_graph, latencies = outcome.expected, outcome.no_graph, best.limits.latencies
    return {
        "version": version("egnas"),
        "name": dataset.summary.name,
        "strategy": settings.strategy,
        "task": task.name,
        "metric": problem.task.metric,
        **_test_results(task, expected, dataset),
        "out_of_fold": task.score(expected[held.nodes], held.labels) if problem.splits else None,
        "decision": task.decision(dataset.classes),
        "nodes": dataset.summary.nodes,
        "features": problem.graph.width,
        "classes": dataset.classes,
        "interrupted": budget.interrupted,
        "converged": budget.converged,
        "trials": leaderboard.trials,
        "epochs": leaderboard.epochs,
        "best_trial": best.trial.id,
        "genome": best.trial.job.genome.to_dict(),
        "best_single": {
            **_scores(problem.task.expected(best.logits), dataset),
            "parameters": next(e.parameters for e in outcome.delivered if e.trial == best.trial.id),
            "latency_ms": latencies[best.trial.id],
        },
        **_makeup(first, outcome),
        "fallbacks": [_fallback(each, outcome, dataset) for each in fallbacks],
        "top_five": _top_five(outcome.top_five, dataset),
        "latencies": {
            str(each.id): latencies[each.id]
            for each in leaderboard.finalists
            if each.id in latencies
        },
        "baselines": {
            task.baseline: _baseline_scores(dataset),
            "no_graph": None if no_graph is None else _scores(no_graph, dataset),
        },
        "importance": outcome.importance or [],
        "settings": settings.model_dump(mode="json", exclude={"out", "quiet", "address"}),
        "data": dataset.summary.to_dict(),
        "seconds": round(budget.elapsed(), 3),
    }


def _makeup(ensemble: Ensemble, outcome: Outcome) -> dict[str, Any]:
    used = [pair for pair in zip(outcome.delivered, ensemble.weights, strict=True) if pair[1]]
    latencies = outcome.choice.members[0].limits.latencies
    return {
        "parameters": sum(each.parameters for each, _ in used),
        "latency_ms": round(sum(latencies[each.trial] for each, _ in used), 3),
        "members": [
            {
                "trial": each.trial,
                "estimator": each.member.genome.estimator,
                "weight": weight,
                "refit": each.is_refit,
            }
            for each, weight in used
        ],
        "needs": sorted(ensemble.needs),
    }


def _fallback(ensemble: Ensemble, outcome: Outcome, dataset: Dataset) -> dict[str, Any]:
    def logits_of(position: int) -> Floats:
        each = outcome.choice.members[position]
        is_blind = each.member.genome.label_input and LABELS not in ensemble.needs
        return (replace(each, is_blind=True) if is_blind else each).logits

    task = dataset.problem.task
    scores = _scores(ensemble.expected(task, logits_of), dataset, ensemble.deciding(task))
    return {**scores, **_makeup(ensemble, outcome)}


def _test_results(task: Task, expected: Floats, dataset: Dataset) -> dict[str, Any]:
    holdout = dataset.holdout
    has_test = bool(len(holdout.nodes))
    on = holdout if has_test else dataset.problem.validation
    details = task.details(expected[on.nodes], on.labels)
    details["worst_errors"] = {
        "rows": [_named(each, on.nodes, task, dataset) for each in details["worst_errors"]["rows"]]
    }
    return {
        **_scores(expected, dataset, task),
        "test_interval": task.interval(expected[on.nodes], on.labels) if has_test else None,
        **{
            key: {"on": "test" if has_test else "validation", **each}
            for key, each in details.items()
        },
    }


def _named(
    error: dict[str, Any], nodes: np.ndarray, task: Task, dataset: Dataset
) -> dict[str, Any]:
    """One of the worst errors, with the user's keys and classes in place of positions."""
    node = nodes[[error["row"]]]
    keys = keyed_table(Keys._make(None if e is None else e[node] for e in dataset.keys), {})
    # A class that only test nodes have is -1, and its name is not kept.
    classes = [*dataset.classes, None]
    fields = ("true", "predicted") if task.is_exclusive else ("label",) * task.has_classes
    return {
        "keys": {name: str(keys[name].iloc[0]) for name in keys},
        **{k: classes[v] if k in fields else v for k, v in error.items() if k != "row"},
    }


def _scores(
    expected: Floats, dataset: Dataset, task: Task | None = None
) -> dict[str, float | None]:
    task = task or dataset.problem.task
    parts = {"validation": dataset.problem.validation, "test": dataset.holdout}
    return {
        name: task.score(expected[part.nodes], part.labels) if len(part.nodes) else None
        for name, part in parts.items()
    }


def _baseline_scores(dataset: Dataset) -> dict[str, float | None]:
    problem, task = dataset.problem, dataset.problem.task
    if not isinstance(task, Links):
        return _scores(problem.baseline(problem.graph.nodes), dataset)
    parts = {"validation": problem.validation.labels, "test": dataset.holdout.labels}
    return {n: task.score_of(e["baseline"], e) if len(e) else None for n, e in parts.items()}


def _top_five(logits: dict[Finalist, Floats], dataset: Dataset) -> dict[str, Any]:
    validation = [finalist.trial.result.score or 0.0 for finalist in logits]
    task = dataset.problem.task
    scores = [_scores(task.expected(each), dataset)["test"] for each in logits.values()]
    test = [score for score in scores if score is not None]
    return {
        "trials": [finalist.trial.id for finalist in logits],
        "validation_mean": float(np.mean(validation)),
        "validation_deviation": float(np.std(validation)),
        "test_mean": float(np.mean(test)) if test else None,
        "test_deviation": float(np.std(test)) if test else None,
    }
