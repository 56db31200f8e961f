"""What each input is worth: how much worse held-out rows are scored when it is spoilt."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from egnas.backends.cpu import threads
from egnas.core.graph import Floats
from egnas.core.job import fits_of
from egnas.core.problem import MOST_LOGITS
from egnas.core.task import Z_95
from egnas.data import Dataset
from egnas.estimators import predict
from egnas.estimators.known_labels import KnownLabels
from egnas.model.ensemble import Ensemble, Member
from egnas.model.spoiling import Column, Spoiler, Spoilt, Whole, spoiler_for
from egnas.tasks import Links
from egnas.tasks.links import RANDOM

MOST_ROWS, MOST_GRAPHS, RESAMPLES = 5000, 1000, 20
# At most so many passes for columns. More columns start in groups, and the best group is parted.
MOST_PASSES, PARTS = 48, 4


class Worth(NamedTuple):
    kind: str
    name: str
    table: str
    worth: float
    low: float
    high: float


def importance(
    dataset: Dataset, members: list[Member], ensemble: Ensemble, passes: int, seconds: float | None
) -> list[dict[str, Any]]:
    """Best first. With `seconds`, the clock says how many `passes` there are.

    The `members` are those of the search. Only each one's first fit runs, which has seen neither
    the validation nor the test labels.
    """
    began = time.monotonic()
    judge = _Judge(dataset, members, ensemble, math.inf if seconds is None else began + seconds)
    if seconds is not None:
        passes = int(seconds / (time.monotonic() - began) * (1 + (threads.count() > 1) / 2))
    columns: Sequence[Column] = judge.spoiler.columns()
    wholes = [*judge.spoiler.wholes()]
    # Slow tables must leave the columns some time.
    due = judge.deadline - (seconds or 0) / 3 * bool(columns)
    found = [*filter(None, threads.shared(partial(judge.worth, due=due), wholes))]
    passes = min(max(passes - len(wholes), 2 * PARTS), MOST_PASSES)
    count = len(columns) if len(columns) <= passes else passes // 2
    groups: list[tuple[Worth, Sequence[Column]]] = []
    while count and passes > 0:
        parts = [*_parted(columns, count)]
        measured = threads.shared(judge.of_columns, parts)
        if not all(measured):
            # A group that the clock left half parted stays whole.
            groups += [] if groups else [(e, p) for e, p in zip(measured, parts, strict=True) if e]
            break
        groups = [each for each in groups if each[1] is not columns]
        groups += [(each, part) for each, part in zip(measured, parts, strict=True) if each]
        whole = [each for each in groups if each[1][1:] and each[0].worth > 0]
        columns = max(whole, key=lambda each: each[0].worth)[1] if whole else []
        passes, count = passes - len(parts), min(PARTS, len(columns))
    found += [each for each, _ in groups]
    return [each._asdict() for each in sorted(found, key=lambda each: -each.worth)]


def _parted(columns: Sequence[Column], count: int) -> Iterator[Sequence[Column]]:
    for own in np.array_split(np.arange(len(columns)), count):
        yield columns[own[0] : own[-1] + 1]


class _Judge:
    def __init__(
        self, dataset: Dataset, members: list[Member], ensemble: Ensemble, deadline: float
    ) -> None:
        problem, random = dataset.problem, np.random.default_rng(0)
        held = dataset.holdout if len(dataset.holdout.nodes) else problem.validation
        if isinstance(problem.task, Links):
            held = held.part(held.labels["kind"] <= RANDOM)
        most = MOST_GRAPHS if dataset.encoding.pooling else MOST_ROWS
        rows = random.permutation(len(held.nodes))[
            : min(most, MOST_LOGITS // problem.task.outputs + 500)
        ]
        held = held.part(rows[np.argsort(held.nodes[rows])])
        self._members = [replace(each, weights=fits_of(each.weights)[0]) for each in members]
        self._ensemble, self._task = ensemble, ensemble.deciding(problem.task)
        self._labels, self.deadline = held.labels, deadline
        known = KnownLabels.of(problem.graph, problem.task, problem.train)
        used = [each.genome for each, w in zip(members, ensemble.weights, strict=True) if w]
        self.spoiler: Spoiler = spoiler_for(dataset, held.nodes, known, used)
        count = len(held.nodes)
        self._draws = [np.arange(count), *random.integers(count, size=(RESAMPLES, count))]
        self._logits = self._logits_on(Spoilt(problem.graph, known, held.nodes))
        self._scores = self._scores_of(self._logits)

    def of_columns(self, columns: Sequence[Column]) -> Worth | None:
        first, last = columns[0], columns[-1]
        kind, name = (
            ("columns", f"{first.name} … {last.name}") if columns[1:] else ("column", first.name)
        )
        table = first.table if first.table == last.table else ""
        return self.worth(
            (kind, name, table, partial(self.spoiler.shuffled, columns)), self.deadline
        )

    def worth(self, whole: Whole, due: float) -> Worth | None:
        if time.monotonic() > due:
            return None
        kind, name, table, spoil = whole
        spoilt, logits = spoil(), self._logits.copy()
        logits[spoilt.changed] = self._logits_on(spoilt) + spoilt.shift
        worth, *drawn = self._scores - self._scores_of(logits)
        margin = Z_95 * np.std(drawn)
        return Worth(kind, name, table, *map(float, (worth, worth - margin, worth + margin)))

    def _logits_on(self, spoilt: Spoilt) -> Floats:
        def logits_of(position: int) -> Floats:
            member, graph, task = self._members[position], spoilt.graph, self._task
            return predict(
                member.genome, member.weights, graph, task, "cpu", spoilt.known, spoilt.rows
            )

        return self._ensemble.logits(logits_of)

    def _scores_of(self, logits: Floats) -> np.ndarray:
        """Of all rows, then of each resample. Higher is better."""
        task, expected = self._task, self._task.expected(logits)
        scores = np.array([task.score(expected[rows], self._labels[rows]) for rows in self._draws])
        return np.nan_to_num(-scores if task.metrics[task.metric].is_error else scores)
