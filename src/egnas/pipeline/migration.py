"""Going on with a run of format 1 under the rules that it began with, so that its trials count."""

from dataclasses import replace
from typing import Any

import numpy as np

from egnas.core.space import OPTIONAL_GENES
from egnas.data import Dataset, Encoding, load
from egnas.data.features.columns import LEAK, RANK
from egnas.model.model import Model
from egnas.pipeline.settings import Request
from egnas.store.folder import MODEL, RunFolder
from egnas.tasks.classes import DOMINANT_SHARE, Classes


def options_of_format_1(options: dict[str, Any]) -> dict[str, Any]:
    """Its strategies then ask for the jobs that its journal holds."""
    genes = {name: [*values] for name, values in OPTIONAL_GENES.items()}
    genes = {**options.get("genes", {}), **(genes if options.get("space") == "wide" else {})}
    return {
        **options,
        "genes": genes,
        "fallback_share": 0.0,
        "quick_start": False,
        "folds": 1,
        "refit": options.get("refit", False),
        "task": "classification",
        "keep_leaks": False,
        "bipartite": False,
        "as_of": "",
        "event_time": [],
    }


def encoding_of_format_1(folder: RunFolder, request: Request) -> Encoding:
    """Only its model has it. A run without one dropped ranks and kept every edge."""
    if (folder.path / MODEL).exists():
        return Model.load(folder.path / MODEL).encoding
    options, seed = request.data, request.settings.seed
    roles = load(request.graph, options, seed).summary.columns
    dropped = tuple(role.name for role in roles if role.detail in (RANK, LEAK))
    options = replace(options, ignore=options.ignore + dropped, keep_leaks=True)
    encoding = load(request.graph, options, seed).encoding
    structure = encoding.structure and encoding.structure.model_copy(update={"keeps_zeros": True})
    return encoding.model_copy(update={"structure": structure})


def with_task_of_format_1(request: Request, dataset: Dataset) -> tuple[Request, Dataset]:
    """It never chose average precision, and ranked the second class unless that dominated."""
    problem = dataset.problem
    if not problem.task.is_exclusive or problem.task.outputs != 2:
        return request, dataset
    shares = np.bincount(problem.train.labels) / len(problem.train.labels)
    metric = request.data.metric or (
        "balanced-accuracy" if shares.max() >= DOMINANT_SHARE else "accuracy"
    )
    positive = int(shares[1] < DOMINANT_SHARE)
    task = Classes.for_labels(problem.train.labels, 2, metric, positive)
    data = replace(request.data, metric=metric, positive=dataset.classes[positive])
    return replace(request, data=data), replace(dataset, problem=replace(problem, task=task))
