"""After the search: build the model, score it, and write the run's files.

This is the only place that reads the test labels.
"""

import math
import time
from importlib.metadata import version
from typing import Any

import numpy as np

from egnas.api.caps import Caps
from egnas.api.finalists import Finalist, choose_members, run_finalists
from egnas.api.run import Run
from egnas.api.settings import Settings
from egnas.coordinator.budget import Budget
from egnas.coordinator.standings import Standings
from egnas.core.graph import Floats
from egnas.core.memory import MemoryPlan
from egnas.core.profile import Profile
from egnas.data import Dataset
from egnas.model import baselines, scoring
from egnas.model.ensemble import Member, combined
from egnas.model.known_labels import KnownLabels
from egnas.model.model import Model
from egnas.model.predictions import prediction_table, write_table
from egnas.report import write_report
from egnas.store.folder import MODEL, PREDICTIONS, SUMMARY, RunFolder
from egnas.training import warm_up

# The shares of a time limit that running the finalists and the no-graph baseline may take.
FINALISTS_SHARE, BASELINE_SHARE = 0.06, 0.05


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
    standings: Standings,
    caps: Caps,
    folder: RunFolder,
    budget: Budget,
) -> Run:
    problem = dataset.problem
    warm_up(baselines.PERCEPTRON)
    due = time.monotonic() + budget.seconds_to_deliver() - _writing_seconds(profile)
    no_graph = _no_graph_baseline(dataset, profile, settings.seed, _baseline_seconds(budget))
    room = MemoryPlan(profile, settings.memory_cap).spare
    finalists = run_finalists(standings.finalists, caps, folder.weights, due, room)
    best, chosen = finalists[0], choose_members(finalists, problem, settings, caps)
    model = _model([each.member for each in chosen], dataset)
    model.save(folder.path / MODEL)
    logits = combined([each.member.weight for each in chosen], [each.logits for each in chosen])
    probabilities = problem.task.probabilities(logits)
    predictions = prediction_table(dataset.ids, probabilities, problem.task, dataset.classes)
    predictions.insert(1, "split", dataset.split)
    write_table(predictions, folder.path / PREDICTIONS)
    folder.write(
        SUMMARY,
        {
            "version": version("egnas"),
            "name": dataset.summary.name,
            "strategy": settings.strategy,
            "metric": problem.task.metric,
            "validation": scoring.score(problem.task, probabilities, problem.validation),
            **_test_results(probabilities, dataset),
            "nodes": problem.graph.nodes,
            "features": problem.graph.width,
            "classes": dataset.classes,
            "interrupted": budget.interrupted,
            "trials": standings.trials,
            "epochs": standings.epochs,
            "best_trial": best.trial.id,
            "genome": best.trial.job.genome.to_dict(),
            "best_single": {
                **_scores(problem.task.probabilities(best.logits), dataset),
                "parameters": best.trial.result.parameters,
                "latency_ms": best.latency_ms,
            },
            "parameters": sum(each.trial.result.parameters for each in chosen),
            "latency_ms": round(sum(each.latency_ms for each in chosen), 3),
            "members": [{"trial": each.trial.id, "weight": each.member.weight} for each in chosen],
            "top_five": _top_five(finalists[:5], dataset),
            "latencies": {str(each.trial.id): each.latency_ms for each in finalists},
            "baselines": {
                "majority": _scores(baselines.majority(problem), dataset),
                "no_graph": None if no_graph is None else _scores(no_graph, dataset),
            },
            "settings": settings.model_dump(mode="json", exclude={"out", "quiet", "address"}),
            "data": dataset.summary.to_dict(),
            "seconds": round(budget.elapsed(), 3),
        },
    )
    write_report(folder.path)
    return Run.finished(folder, model, predictions)


def _writing_seconds(profile: Profile) -> float:
    return profile.whole.nodes * (profile.classes + 3) * 1e-6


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


def _model(members: list[Member], dataset: Dataset) -> Model:
    problem, encoding, known = dataset.problem, dataset.encoding, None
    if any(member.genome.label_input for member in members):
        labels = problem.task, problem.train
        known = KnownLabels.of(problem.graph, dataset.ids, *labels, encoding.has_own_features)
    return Model(members, problem.task, dataset.classes, encoding, known)


def _test_results(probabilities: Floats, dataset: Dataset) -> dict[str, Any]:
    task, holdout = dataset.problem.task, dataset.holdout
    name, nodes = (
        ("test", holdout) if len(holdout.nodes) else ("validation", dataset.problem.validation)
    )
    return {
        "test": scoring.score(task, probabilities, holdout),
        "test_interval": scoring.interval(task, probabilities, holdout),
        "confusion": {"on": name, **scoring.confusion(task, probabilities, nodes)},
        "calibration": {"on": name, **scoring.calibration(task, probabilities, nodes)},
    }


def _scores(probabilities: Floats, dataset: Dataset) -> dict[str, float | None]:
    task = dataset.problem.task
    return {
        "validation": scoring.score(task, probabilities, dataset.problem.validation),
        "test": scoring.score(task, probabilities, dataset.holdout),
    }


def _top_five(finalists: list[Finalist], dataset: Dataset) -> dict[str, Any]:
    validation = [finalist.trial.fitness for finalist in finalists]
    task = dataset.problem.task
    scores = [_scores(task.probabilities(each.logits), dataset)["test"] for each in finalists]
    test = [score for score in scores if score is not None]
    return {
        "trials": [finalist.trial.id for finalist in finalists],
        "validation_mean": float(np.mean(validation)),
        "validation_deviation": float(np.std(validation)),
        "test_mean": float(np.mean(test)) if test else None,
        "test_deviation": float(np.std(test)) if test else None,
    }
