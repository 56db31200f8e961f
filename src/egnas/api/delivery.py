"""After the search: build the model, score it, and write the run's files.

This is the only place that reads the test labels.
"""

import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.api.run import Run
from egnas.api.settings import Settings
from egnas.coordinator.budget import Budget
from egnas.coordinator.standings import Standings
from egnas.core.graph import Floats
from egnas.data import Dataset
from egnas.model import baselines, scoring
from egnas.model.ensemble import Member
from egnas.model.model import Model
from egnas.model.predictions import prediction_table, write_table
from egnas.report import write_report
from egnas.store.folder import MODEL, PREDICTIONS, RunFolder
from egnas.strategies.base import Trial
from egnas.training import predict

# A quick pass is timed again, as a first one also pays for cold caches.
TIMED_PASSES = 3
TIMING_SECONDS = 0.1


@dataclass(frozen=True)
class Finalist:
    trial: Trial
    member: Member
    probabilities: Floats
    latency_ms: float


def deliver(
    settings: Settings,
    dataset: Dataset,
    standings: Standings,
    no_graph: Floats | None,
    folder: RunFolder,
    budget: Budget,
) -> Run:
    problem = dataset.problem
    finalists = [_infer(trial, folder, dataset, settings.device) for trial in standings.finalists]
    best = finalists[0]
    model = Model([best.member], problem.task, dataset.classes, dataset.encoding)
    model.save(folder.path / MODEL)
    predictions = prediction_table(dataset.ids, best.probabilities, problem.task, dataset.classes)
    predictions.insert(1, "split", dataset.split)
    write_table(predictions, folder.path / PREDICTIONS)
    folder.write_summary(
        {
            "version": version("egnas"),
            "name": dataset.summary.name,
            "strategy": settings.strategy,
            "metric": problem.task.metric,
            "validation": best.trial.result.score,
            **_test_results(best.probabilities, dataset),
            "nodes": problem.graph.nodes,
            "features": problem.graph.width,
            "classes": dataset.classes,
            "trials": standings.trials,
            "epochs": standings.epochs,
            "best_trial": best.trial.id,
            "genome": best.trial.job.genome.to_dict(),
            "parameters": best.trial.result.parameters,
            "latency_ms": best.latency_ms,
            "members": [{"trial": best.trial.id, "weight": best.member.weight}],
            "top_five": _top_five(finalists, dataset),
            "latencies": {str(each.trial.id): each.latency_ms for each in finalists},
            "baselines": {
                "majority": _scores(baselines.majority(problem), dataset),
                "no_graph": None if no_graph is None else _scores(no_graph, dataset),
            },
            "settings": settings.model_dump(mode="json", exclude={"out", "quiet"}),
            "data": dataset.summary.to_dict(),
            "seconds": round(budget.elapsed(), 3),
        }
    )
    write_report(folder.path)
    return Run.finished(folder, model, predictions)


def _infer(trial: Trial, folder: RunFolder, dataset: Dataset, device: str) -> Finalist:
    member = Member(trial.job.genome, folder.weights.load(trial.id))
    graph, task = dataset.problem.graph, dataset.problem.task
    seconds: list[float] = []
    # Setting the limit takes as long as a small model's pass, so it stays off the clock.
    with threadpool_limits(1, "blas"):
        while len(seconds) < TIMED_PASSES and sum(seconds) < TIMING_SECONDS:
            began = time.perf_counter()
            logits = predict(member.genome, member.weights, graph, task, device)
            seconds.append(time.perf_counter() - began)
    return Finalist(trial, member, task.probabilities(logits), round(1000 * min(seconds), 3))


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
    scores = [_scores(finalist.probabilities, dataset)["test"] for finalist in finalists]
    test = [score for score in scores if score is not None]
    return {
        "trials": [finalist.trial.id for finalist in finalists],
        "validation_mean": float(np.mean(validation)),
        "validation_deviation": float(np.std(validation)),
        "test_mean": float(np.mean(test)) if test else None,
        "test_deviation": float(np.std(test)) if test else None,
    }
