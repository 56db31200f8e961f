"""Labels that are amounts, and whether a label is one."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from egnas.core.errors import InputError
from egnas.core.problem import Labelled
from egnas.data.cells import distinct, is_missing_word, matches, plain_spelling
from egnas.data.names import is_id_name, words_of
from egnas.data.numbers import is_number, read_numbers
from egnas.data.options import DataOptions
from egnas.data.raw import VALIDATION, RawLabels
from egnas.data.table import Table
from egnas.tasks import Numbers

CLASSIFICATION, REGRESSION = "classification", "regression"
# Up to so many whole numbers are classes; and so many fractions, such as half stars, may be.
FEW_WHOLE, FEW_FRACTIONS = 20, 10
# More whole numbers than this are seldom codes.
MANY_WHOLE = 100
LARGEST = 1e100
CLASS_WORDS = {
    "class",
    "category",
    "code",
    "zip",
    "postcode",
    "type",
    "group",
    "cluster",
    "community",
}
AMOUNT_WORDS = {
    "age",
    "amount",
    "count",
    "price",
    "cost",
    "score",
    "total",
    "days",
    "years",
    "income",
}
AMOUNT_WORDS |= {"views", "sales", "revenue", "salary", "duration", "size", "quantity", "num", "n"}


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


def wants_amounts(raw: RawLabels, parts: np.ndarray | None, options: DataOptions) -> bool:
    """With a given split, test labels decide nothing here."""
    if options.task not in (None, CLASSIFICATION, REGRESSION):
        raise InputError(f"--task takes {CLASSIFICATION} or {REGRESSION}, not {options.task!r}")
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
