"""From label values to classes. With a given split, test labels decide nothing here."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.data import limits
from egnas.data.amounts import known_amounts
from egnas.data.cells import (
    MISSING_WORDS,
    TEXT,
    Cells,
    as_integers,
    distinct,
    filled,
    is_missing_word,
    matches,
    plain_spelling,
    quoted,
    split_lists,
    spread,
    tidied,
    tidy,
)
from egnas.data.numbers import BOOLEANS
from egnas.data.raw import TEST, TRAIN, VALIDATION, RawGraph, RawLabels
from egnas.data.summary import listed
from egnas.tasks import Numbers

# With more classes than this, of which most have one member, the column holds names or amounts.
PLAUSIBLE_CLASSES = 20


@dataclass(frozen=True)
class Labels:
    classes: list[Any]
    # Each label that a node has, as the node and the class. -1: a class of test nodes only.
    nodes: np.ndarray
    codes: np.ndarray
    is_labelled: np.ndarray
    several: bool

    def of(self, nodes: np.ndarray) -> Labelled:
        row_of_node = np.full(len(self.is_labelled), -1)
        row_of_node[nodes] = np.arange(len(nodes))
        rows = row_of_node[self.nodes]
        chosen = (rows >= 0) & (self.codes >= 0)
        labels: np.ndarray
        if self.several:
            labels = np.zeros((len(nodes), len(self.classes)), bool)
            labels[rows[chosen], self.codes[chosen]] = True
        else:
            labels = np.full(len(nodes), -1)
            labels[rows[chosen]] = self.codes[chosen]
        return Labelled(nodes, labels)

    def strata(self) -> np.ndarray:
        """Each node's rarest class, which a split must spread; -1 for a node without any."""
        known = self.codes >= 0
        rarity = np.bincount(self.codes[known], minlength=len(self.classes)).argsort(kind="stable")
        ranks = np.full(len(self.is_labelled), len(rarity))
        np.minimum.at(ranks, self.nodes[known], rarity.argsort()[self.codes[known]])
        return np.append(rarity, -1)[ranks]


def read_classes(
    raw: RawLabels, parts: np.ndarray | None, count: int, unlabelled: object, notes: list[str]
) -> Labels:
    """`count` is the number of nodes, and `unlabelled` the option of that name."""
    visible = np.ones(count, bool) if parts is None else parts <= VALIDATION
    nodes, values = raw.nodes, raw.values
    if raw.several == "cells":
        nodes, values = _split_cells(nodes, values, visible[nodes])
    text, codes = distinct(values)
    names = (tidied(text) if raw.kind is str else plain_spelling(text)).to_pylist()
    none = {None, ""}
    if unlabelled is not None:
        none |= {str(unlabelled), plain_spelling(pa.array([str(unlabelled)], TEXT))[0].as_py()}
    given = spread(np.array([name not in none for name in names], bool), codes, False)
    nodes, codes = nodes[given], codes[given]

    sizes = np.bincount(codes[visible[nodes]], minlength=len(names))
    seen = {names[code] for code in np.flatnonzero(sizes)}
    _check_count(raw, seen, sizes, parts is not None)
    if unlabelled and str(unlabelled) not in names:
        _check_option_spelling(raw, str(unlabelled), seen)
    if unlabelled != "":
        asked = raw.nodes if parts is None else raw.nodes[parts[raw.nodes] != TEST]
        has_blanks = (np.bincount(nodes, minlength=count)[asked] == 0).any()
        _check_spellings(raw, sorted(seen), bool(has_blanks), notes)
    ordered, classes = _in_order(sorted(seen), raw.kind)

    numbers = _class_numbers(names, ordered)
    # A test node marked "?" is unlabelled, not a member of a class that the model must miss.
    withheld = np.array([_means_missing(str(name), seen) for name in names], bool) & (numbers < 0)
    nodes, codes = nodes[~withheld[codes]], numbers[codes[~withheld[codes]]]
    is_labelled = np.bincount(nodes, minlength=count) > 0
    if raw.without_any is not None:
        is_labelled[raw.without_any] = True
    if not raw.several and sum("|" in name for name in seen) > 1:
        notes.append("Labels with '|' count as one class each; --multi-label would split them.")
    return Labels(classes, nodes, codes, is_labelled, raw.several is not None)


def known_labels(raw: RawGraph, classes: list[Any], task: Task, is_whole: bool = True) -> Labelled:
    """What a graph to be scored shows of a model's classes. Of a split, only its training part.

    Unless it `is_whole`, it is a few more rows, and each label is judged alone.
    """
    given, count = raw.labels, len(raw.ids)
    if isinstance(task, Numbers):
        return known_amounts(raw, task, is_whole)
    nodes, values = (given.nodes, given.values) if given else (np.zeros(0, int), pa.array([], TEXT))
    if given and given.several == "cells":
        nodes, values = _split_cells(nodes, values, np.ones(len(nodes), bool))
    text, codes = distinct(values)
    numbers = _class_numbers(tidied(text).to_pylist(), classes)
    if unknown := text.filter((numbers < 0) & filled(text) & ~is_missing_word(text)).to_pylist():
        raw.notes.append(
            f"Labels that are no class of the model are unused: {listed([*map(quoted, unknown)])}."
        )
    numbers = spread(numbers, codes, -1)
    chosen = (numbers >= 0) & (True if raw.parts is None else raw.parts[nodes] == TRAIN)
    # One value throughout is a placeholder, or a list of one class's members.
    chosen &= raw.layout.is_timed or not is_whole or len(np.unique(numbers[chosen])) > 1
    nodes, numbers = nodes[chosen], numbers[chosen]
    labels = Labels(classes, nodes, numbers, np.zeros(count, bool), not task.is_exclusive)
    return labels.of(np.unique(nodes))


def positive_class(labels: Labels, positive: object) -> int | None:
    if positive is None:
        return None
    if labels.several or len(labels.classes) != 2:
        raise InputError("--positive is for a label with two classes; leave it out")
    if (number := _class_numbers([tidy(str(positive))], labels.classes)[0]) < 0:
        choice = " or ".join(map(quoted, labels.classes))
        raise InputError(f"--positive {quoted(positive)} is no class; give {choice}")
    return int(number)


def _class_numbers(names: list[Any], classes: list[Any]) -> np.ndarray:
    """Each name's class, or -1. Failing an exact match, "Yes" is "yes", and 1.0 and true are 1."""

    def loosely(values: list[Any]) -> list[str]:
        plain = plain_spelling(pa.array([str(value) for value in values], TEXT))
        return [BOOLEANS.get(text.casefold(), text.casefold()) for text in plain.to_pylist()]

    exact = {str(name): code for code, name in enumerate(classes)}
    loose = {name: code for code, name in enumerate(loosely(classes))}
    pairs = zip(names, loosely(names), strict=True)
    return np.array(
        [-1 if n is None else exact.get(n, loose.get(alike, -1)) for n, alike in pairs], int
    )


def _split_cells(nodes: np.ndarray, cells: Cells, visible: np.ndarray) -> tuple[np.ndarray, Cells]:
    shown = cells.filter(visible).drop_null()
    separator = next((s for s in "|;," if pc.any(pc.match_substring(shown, s)).as_py()), None)
    # Spaces part labels only if these are numbers, since a name may hold some.
    rows, labels = split_lists(
        cells, separator or (" " if matches(shown, r"[0-9 \[\]{}]+").all() else "|")
    )
    return nodes[rows], labels


def _check_count(raw: RawLabels, seen: set[str], sizes: np.ndarray, given_split: bool) -> None:
    among = " among the training and validation nodes" if given_split else ""
    if not seen:
        raise InputError(f"{raw.place}: no label{among}; fill some in, or name another --label")
    if len(seen) == 1:
        raise InputError(
            f"{raw.place}: only one class, {quoted(*seen)}{among}; label nodes of at least two "
            "classes (a blank means unlabelled), or name another column with --label"
        )
    remedy = "group the values, name another column with --label, or, if they are amounts, pass "
    remedy += "--task regression, without a metric or another option for classes"
    limits.refuse_past(limits.MAX_CLASSES, len(seen), "classes", raw.place, remedy)
    if len(seen) > PLAUSIBLE_CLASSES and (sizes == 1).sum() > 0.7 * sizes.sum():
        raise InputError(f"{raw.place}: nearly every node has a label of its own; {remedy}")


def _means_missing(name: str, classes: set[str]) -> bool:
    return name.casefold() in MISSING_WORDS or (name == "-1" and "0" in classes)


def _loosely(name: str) -> str:
    """Without the slips of typing that would make a second class of one."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _check_option_spelling(raw: RawLabels, unlabelled: str, classes: set[str]) -> None:
    for name in sorted(classes):
        if _loosely(name) == _loosely(unlabelled):
            raise InputError(
                f"{raw.place}: no label is {quoted(unlabelled)}, but some are {quoted(name)}; "
                f"pass --unlabelled={quoted(name)} if that means none"
            )


def _check_spellings(raw: RawLabels, names: list[str], has_blanks: bool, notes: list[str]) -> None:
    spelling: dict[str, str] = {}
    for name in names:
        if spelling.setdefault(_loosely(name), name) != name:
            raise InputError(
                f"{raw.place}: the labels {quoted(spelling[_loosely(name)])} and {quoted(name)} "
                "differ only in letter case, letter form or a full stop; write them alike, or "
                "pass --unlabelled '' to make every value a class"
            )
    classes = set(names)
    for name in names:
        if _means_missing(name, classes):
            if not has_blanks:
                raise InputError(
                    f"{raw.place}: the label {quoted(name)} usually means that a node has none; "
                    f"pass --unlabelled={quoted(name)} if so, or --unlabelled '' if it is a class"
                )
            notes.append(
                f"The label {quoted(name)} counts as a class, since other nodes are marked as "
                f"unlabelled. If it means none, pass --unlabelled={quoted(name)}."
            )


def _in_order(names: list[str], kind: type | None) -> tuple[list[str], list[Any]]:
    """The classes as text and as the values that the user gave, sorted by the latter."""
    values: list[Any] = names
    if kind is bool:
        values = [name == "true" for name in names]
    elif kind is None:
        integers = as_integers(pa.array(names, TEXT))
        if integers is not None:
            values = integers.tolist()
        elif all(re.fullmatch(r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{0,7}[1-9])?", n) for n in names):
            values = [float(name) for name in names]
    order = sorted(range(len(names)), key=values.__getitem__)
    return [names[index] for index in order], [values[index] for index in order]
