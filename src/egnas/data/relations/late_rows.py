"""Where rows have times and examples have none: whether the late rows carry the label.

Such rows may have come after the label, and because of it. So trees learn from late rows alone
and from as many early ones, and the search stops if only the late ones tell the label.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from egnas.core.errors import InputError
from egnas.core.task import Task
from egnas.data.cells import quoted
from egnas.data.features.encoders import Number
from egnas.data.relations.aggregates import Path
from egnas.data.relations.columns import Column, Moment
from egnas.data.relations.database import Database, taken
from egnas.data.relations.genes import Genes
from egnas.data.relations.judge import Judge, Splitter, Verdict
from egnas.data.relations.views import View, Views

# Late rows carry the label if they remove so much more of the loss than the early ones,
LATE_LEAD = 0.1
# if those remove less than this share of what they do, and if chance cannot explain it.
EARLY_SHARE, DEVIATIONS = 0.7, 4
FEWEST_EXAMPLES, MOST_EXAMPLES, MOST_COLUMNS, MOST_FIELDS = 100, 5000, 20, 40
MOST_PATHS = 4
SHOWN = Number(name="(label)", origin="tables", centre=0, scale=1, marks_missing=False)


def check_late_rows(
    train: Views, own: np.ndarray, task: Task, labels: np.ndarray, pool: Executor
) -> None:
    dated = [path for path in train.made if path and train[path].table.times is not None]
    dated = [path for path in dated if len(train[path])]
    # Those that refer to the entity, or failing any, the nearest others.
    paths = [path for path in dated if not any(step.via for step in path)] or dated[:MOST_PATHS]
    if not paths or len(labels) < FEWEST_EXAMPLES:
        return
    # Every third example shows its label to the others, so that edges between like nodes count.
    scored = np.flatnonzero(np.arange(len(labels)) % 3)[:MOST_EXAMPLES]
    database = _showing(train.database, train.examples[::3], task.targets(labels[::3]))
    views = Views(database, train.examples[scored], *train.limits)
    judge, own = Judge(task, labels[scored], pool), own[scored]
    unaided = judge.verdict(own)
    for column, is_late in _divisions(database):
        halves = [*zip(*(_halves(views[path], is_late) for path in paths), strict=True)]
        if sum(map(len, halves[0])) < 0.05 * sum(len(views[path]) for path in paths):
            continue
        early, late = (_losses(views, each, own, judge, unaided) for each in halves)
        lead, gain = early - late, unaided.losses - late
        is_clear = lead.mean() > DEVIATIONS * lead.std() / np.sqrt(len(lead))
        least = max(LATE_LEAD * unaided.losses.mean(), (1 - EARLY_SHARE) * gain.mean())
        if is_clear and lead.mean() > least:
            raise InputError(_message(paths, column))


def _message(paths: list[Path], column: str | None) -> str:
    titles = " and ".join(dict.fromkeys(quoted(path[-1].table) for path in paths))
    late = f"rows of {titles} after {quoted(column)}" if column else f"late rows of {titles}"
    return (
        f"the {late} tell the label far better than the earlier ones, so they may have come after "
        "it, and the score would not hold for new data; name the time of each label with --as-of "
        "and that of each row with --event-time, or pass --keep-leaks if every row was known "
        "before its label"
    )


def _showing(database: Database, examples: np.ndarray, targets: np.ndarray) -> Database:
    entity, shown = database.tables[database.entity], copy(database)
    values = np.full(entity.size, np.nan)
    values[database.rows[examples]] = targets @ np.linspace(1, -1, targets.shape[1])
    columns = {SHOWN.name: Column(SHOWN, values), **entity.columns}
    shown.tables = {**database.tables, database.entity: replace(entity, columns=columns)}
    return shown


def _divisions(database: Database) -> Iterator[tuple[str | None, Callable[[View], np.ndarray]]]:
    """Each marks a view's rows as late by 1, as early by -1, or as neither."""
    entity = database.tables[database.entity]
    dates = {n: e.values for n, e in entity.columns.items() if isinstance(e.encoder, Moment)}

    if entity.times is not None:
        dates = {"": entity.times, **dates}

    def after(days: np.ndarray, view: View) -> np.ndarray:
        own = taken(days, database.rows[view.examples][view.owners], np.inf)
        return np.sign(np.nan_to_num(view.times - own, nan=-1))

    def in_own_order(view: View) -> np.ndarray:
        middles = (view.starts[1:] + view.starts[:-1] - 1) / 2
        return np.sign(np.arange(len(view)) - middles[view.owners])

    yield from ((name, partial(after, days)) for name, days in [*dates.items()][:3])
    yield None, in_own_order
    yield None, lambda view: np.where(view.times > np.median(np.append(view.times, 0)), 1, -1)


def _halves(view: View, is_late: Callable[[View], np.ndarray]) -> list[View]:
    """The early rows and the late ones, where the late are thinned to be no more."""
    marks, random = is_late(view), np.random.default_rng(0)
    early, late = np.flatnonzero(marks < 0), np.flatnonzero(marks > 0)
    late = np.sort(random.permutation(late)[: len(early)])
    return [
        View(view.database, view.path, view.examples, view.reached.part(e)) for e in (early, late)
    ]


def _losses(
    whole: Views, halves: tuple[View, ...], own: np.ndarray, judge: Judge, unaided: Verdict
) -> np.ndarray:
    views, random = Views(whole.database, whole.examples, *whole.limits), np.random.default_rng(0)
    views.made = {each.path: each for each in halves}
    genes, splitter = Genes(views, [*views.made]), Splitter([unaided])
    columns: list[np.ndarray] = []
    genes.residuals = unaided.residuals[:, 0]
    for path in genes.paths:
        fields = sorted(genes.fields[path], key=lambda e: len(e.joins))[:MOST_FIELDS]
        genes.fields[path] = fields
        aggregates = [*genes.plain(path)]
        aggregates += [genes.filtered(path, field, random) for field in fields]
        columns += map(views.values, aggregates)
        views.release()
    columns.sort(key=lambda values: -splitter.gains(values)[0])
    table = np.column_stack([own, *columns[:MOST_COLUMNS]]).clip(-1e30, 1e30)
    return judge.verdict(table.astype(np.float32)).losses
