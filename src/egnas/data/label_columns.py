"""Several label columns at once: each a yes or a no, or each a number."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from egnas.core.errors import InputError
from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.data.amounts import FEW_FRACTIONS, REGRESSION, training_amounts, wants_amounts
from egnas.data.cells import quoted, without_missing_words
from egnas.data.labels import positive_class, read_classes
from egnas.data.names import folded
from egnas.data.numbers import is_number
from egnas.data.options import DataOptions
from egnas.data.raw import VALIDATION, RawGraph, RawLabels
from egnas.tasks.label_columns import BLANK, NumberColumns, YesOrNoColumns

YES = frozenset({"1", "true", "yes", "y", "t", "active", "positive", "toxic"})


@dataclass(frozen=True)
class LabelColumns:
    """It stands in for `Labels`."""

    several: ClassVar[bool] = True
    names: list[str]
    # A row per node, as the task takes them.
    values: np.ndarray

    @property
    def classes(self) -> list[Any]:
        return [] if self.values.dtype.kind == "f" else self.names

    @property
    def is_labelled(self) -> np.ndarray:
        return self._known.sum(axis=1) > 0

    def of(self, nodes: np.ndarray) -> Labelled:
        return Labelled(nodes, self.values[nodes])

    def strata(self) -> np.ndarray:
        """Each node's rarest yes, or its rarest number, which a split must spread; or -1."""
        marks = self.values > 0 if self.classes else self._known
        return np.where(marks.any(axis=1), (marks / marks.sum(axis=0).clip(1)).argmax(axis=1), -1)

    def task(self, train: np.ndarray, metric: str | None) -> Task:
        if not (known := replace(self, values=train)._known.any(axis=0)).all():
            raise InputError(
                f"no row of 'train' has the label {quoted(self.names[known.argmin()])}"
            )
        if self.classes:
            return YesOrNoColumns.for_labels(train, metric)
        return NumberColumns.for_labels(train, self.names, metric)

    @property
    def _known(self) -> np.ndarray:
        return self.values != BLANK if self.classes else ~np.isnan(self.values)


def read_label_columns(raw: RawGraph, options: DataOptions) -> LabelColumns:
    columns = {
        name: replace(own, values=without_missing_words(own.values))
        for name, own in raw.label_columns.items()
    }
    are_amounts = [_are_amounts(own, raw, options) for own in columns.values()]
    if all(are_amounts):
        amounts = (training_amounts(e, len(raw.ids), options.unlabelled) for e in columns.values())
        return LabelColumns([*columns], np.column_stack([each.values for each in amounts]))
    if any(are_amounts):
        number, other = ([*columns][are_amounts.index(each)] for each in (True, False))
        raise InputError(
            f"{raw.name}: the label {quoted(number)} is a number and {quoted(other)} has classes; "
            f"search for each kind apart, or pass --task {REGRESSION} if all are numbers"
        )
    ticks = [_yes_or_no(own, raw, options) for own in columns.values()]
    return LabelColumns([*columns], np.column_stack(ticks).astype(np.int8))


def _are_amounts(column: RawLabels, raw: RawGraph, options: DataOptions) -> bool:
    """Alone, many different whole numbers could be classes. Among several labels they cannot."""
    seen = (
        column.values
        if raw.parts is None
        else column.values.filter(raw.parts[column.nodes] <= VALIDATION)
    )
    is_plain = (
        not (options.task or options.metric)
        and len(text := seen.drop_null().unique()) > FEW_FRACTIONS
    )
    return bool(is_plain and is_number(text).all()) or wants_amounts(column, raw.parts, options)


def _yes_or_no(column: RawLabels, raw: RawGraph, options: DataOptions) -> np.ndarray:
    if len(column.values.drop_null().unique()) < 2:
        raise InputError(f"{column.place} needs both a yes and a no; drop it from --label")
    labels = read_classes(column, raw.parts, len(raw.ids), options.unlabelled, raw.notes)
    if len(labels.classes) > 2:
        raise InputError(
            f"{column.place}: {len(labels.classes)} classes, where several labels have two each; "
            f"search for it alone, or pass --task {REGRESSION} if all labels are numbers"
        )
    says_yes = [folded(each) in YES for each in labels.classes]
    yes = says_yes.index(True) if sum(says_yes) == 1 and not {2} & {*labels.classes} else None
    if options.positive is not None:
        yes = positive_class(labels, options.positive)
    if yes is None:
        raise InputError(
            f"{column.place}: say which of {' and '.join(map(quoted, labels.classes))} means yes "
            "with --positive, or write the labels as 1 and 0"
        )
    codes = labels.of(np.arange(len(raw.ids))).labels
    return np.where(codes < 0, BLANK, codes == yes)
