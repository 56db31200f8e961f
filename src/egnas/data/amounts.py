"""Labels that are amounts, and whether a label is one."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from egnas.core.errors import InputError
from egnas.core.problem import Labelled
from egnas.data.cells import distinct, is_missing_word, matches, plain_spelling, sample
from egnas.data.dates import holds_dates
from egnas.data.names import is_id_name, words_of
from egnas.data.numbers import is_number, read_numbers
from egnas.data.options import LINKS, DataOptions
from egnas.data.raw import TRAIN, VALIDATION, RawGraph, RawLabels
from egnas.data.table import Table
from egnas.tasks import METRICS, Numbers

CLASSIFICATION, REGRESSION = "classification", "regression"
# Up to so many whole numbers are classes; and so many fractions, such as half stars, may be.
FEW_WHOLE, FEW_FRACTIONS = 20, 10
# More whole numbers than this are seldom codes.
MANY_WHOLE = 100
LARGEST = 1e100
# Known labels that typically lie so many deviations from the mean in training are in another unit.
OTHER_UNIT = 2
CLASS_WORDS = words_of("class category code zip postcode type group cluster community")
AMOUNT_WORDS = words_of(
    "age amount count price cost score total days years income views sales revenue salary "
    "duration size quantity num n"
)
# What exports write where an amount is unknown.
SENTINELS = {-1} | {sign * (10**digits - 1) for sign in (-1, 1) for digits in range(1, 11)}


@dataclass(frozen=True)
class Amounts:
    """It stands in for `Labels`."""

    classes: ClassVar[list[Any]] = []
    several: ClassVar[bool] = False
    # Per node, or NaN.
    values: np.ndarray

    @property
    def is_labelled(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def of(self, nodes: np.ndarray) -> Labelled:
        return Labelled(nodes, self.values[nodes])

    def strata(self) -> np.ndarray:
        return np.zeros(len(self.values), int)


def read_amounts(raw: RawLabels, count: int, unlabelled: object = None) -> Amounts:
    place, _, column = raw.place.rpartition(", column ")
    name = column.strip("'") if place else "label"
    table = Table(
        place or raw.place,
        {name: raw.values},
        raw.nodes if raw.rows is None else raw.rows,
        decimal=raw.decimal,
        ignorable=False,
    )
    rows = np.arange(len(table))
    if unlabelled not in (None, ""):
        spelt = plain_spelling(raw.values).to_numpy(zero_copy_only=False)
        rows = np.flatnonzero(spelt != str(unlabelled).removesuffix(".0"))
    values = np.full(count, np.nan)
    values[raw.nodes[rows]] = read_numbers(table.take(rows), name)
    if (np.abs(values) > LARGEST).any():
        raise InputError(f"{raw.place}: a label is too large to compute with; blank it")
    return Amounts(values)


def training_amounts(raw: RawLabels, count: int, unlabelled: object) -> Amounts:
    amounts = read_amounts(raw, count, unlabelled)
    labels = amounts.values[amounts.is_labelled]
    if len(labels) and labels.min() == labels.max():
        raise InputError(f"{raw.place}: every label is {labels[0]:g}, so there is nothing to learn")
    if unlabelled != "" and (sentinel := _sentinel(labels)) is not None:
        raise InputError(
            f"{raw.place}: {sentinel} stands apart from the other labels, and may mean none; "
            f"blank it, or pass --unlabelled {sentinel}, or --unlabelled '' if it is an amount"
        )
    return amounts


def known_amounts(raw: RawGraph, task: Numbers, is_whole: bool = True) -> Labelled:
    """What a graph to be scored shows. Of a split, only its training part."""
    if raw.labels is None:
        return Labelled(np.zeros(0, int), np.zeros(0))
    amounts = read_amounts(raw.labels, len(raw.ids), raw.layout.unlabelled)
    shown = amounts.is_labelled & (True if raw.parts is None else raw.parts == TRAIN)
    _, same, counts = np.unique(amounts.values, return_inverse=True, return_counts=True)
    fits = task.holds(amounts.values)
    if raw.layout.is_timed or not is_whole:
        # Each is judged alone, or later labels would decide what an example hears.
        return amounts.of(np.flatnonzero(shown & fits))
    # One value throughout, or often and outside the range, is a placeholder.
    kept = shown & (counts[same] < shown.sum()) & (fits | (counts[same] < 3))
    if kept.any() and np.median(abs(task.targets(amounts.values[kept]))) > OTHER_UNIT:
        kept[:] = False
    kept &= fits[kept].sum() >= 0.8 * kept.sum()
    if unused := int((shown & ~kept).sum()):
        raw.notes.append(
            f"{unused:,} known label(s) are unlike those in training, as a placeholder or another "
            "unit would be, and are unused."
        )
    return amounts.of(np.flatnonzero(kept))


def _sentinel(labels: np.ndarray) -> int | None:
    """-1 among amounts that are never negative, or a row of nines beyond a gap."""
    values, counts = np.unique(labels, return_counts=True)
    for end, inner in ((0, 1), (-1, -2)) if len(values) > 2 else ():
        value, others = values[end], np.delete(values, end)
        is_apart = abs(value - values[inner]) > np.ptp(np.quantile(others, [0.25, 0.75]))
        if value in SENTINELS and counts[end] > 1 and (is_apart or value == -1 < 0 <= others[0]):
            return int(value)
    return None


def wants_amounts(raw: RawLabels, parts: np.ndarray | None, options: DataOptions) -> bool:
    """With a given split, test labels decide nothing here."""
    if options.task not in (None, CLASSIFICATION, REGRESSION):
        raise InputError(
            f"--task takes {CLASSIFICATION}, {REGRESSION} or {LINKS}, not {options.task!r}"
        )
    if options.metric and options.metric not in METRICS:
        raise InputError(f"unknown metric {options.metric!r}; choose from {', '.join(METRICS)}")
    is_asked = options.task == REGRESSION or (
        not options.task and options.metric in Numbers.metrics
    )
    if is_asked and (raw.several or options.positive is not None):
        raise InputError(
            "regression takes one number a node; leave out --multi-label and --positive"
        )
    if is_asked or options.task or options.metric or raw.several or options.positive is not None:
        return is_asked
    cells = raw.values if parts is None else raw.values.filter(parts[raw.nodes] <= VALIDATION)
    text = distinct(cells)[0].drop_null()
    text = text.filter(~is_missing_word(text))
    numeric = is_number(text)
    if len(text) > MANY_WHOLE and holds_dates("", sample(text), 0.9):
        raise InputError(
            f"{raw.place}: the labels are dates; turn them into a number, such as the days since "
            f"some date, or pass --task {CLASSIFICATION}"
        )
    if len(text) <= 2 or numeric.mean() < 0.9 or matches(text, "0[0-9]+").any():
        return False
    text = plain_spelling(text.filter(numeric)).unique()
    words = words_of(raw.place.rpartition(", ")[2].partition(" ")[2])
    count, labelled = len(text), len(cells) - cells.null_count
    if not matches(text, "-?[0-9]{1,15}").all():
        is_amount = True if count > FEW_FRACTIONS or words & AMOUNT_WORDS else None
    elif count <= FEW_WHOLE or words & CLASS_WORDS or is_id_name(" ".join(words)):
        is_amount = False
    elif words & AMOUNT_WORDS:
        is_amount = True
    else:
        is_amount = _are_amounts(np.array(text.to_pylist(), np.int64), labelled)
    if is_amount is None:
        raise InputError(
            f"{raw.place}: its {count:,} different numbers could be classes or amounts; "
            f"pass --task {CLASSIFICATION} or --task {REGRESSION}"
        )
    return is_amount


def _are_amounts(whole: np.ndarray, labelled: int) -> bool | None:
    """Codes count from 0 or 1 with next to no gaps, and each has several members."""
    counts_up = whole.min() in (-1, 0, 1) and len(whole) > 0.9 * (whole.max() - whole.min() + 1)
    if labelled < 2 * len(whole):
        return True
    if counts_up:
        return False if len(whole) <= MANY_WHOLE else None
    return True if len(whole) > MANY_WHOLE else None
