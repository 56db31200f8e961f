"""Finds columns that give the label away, from training and validation labels only."""

from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.data.cells import Cells, as_text, distinct, filled
from egnas.data.features.encoders import category_keys
from egnas.data.numbers import read_numbers
from egnas.data.raw import Described
from egnas.tasks import Numbers

SAMPLE = 20_000
# A leak: nodes with like values differ in their label this much less often than by chance.
DISAGREEMENT = 0.05
# With fewer disagreements expected by chance, their absence shows nothing.
ENOUGH_EVIDENCE = 8


class LeakCheck:
    def __init__(
        self,
        described: Described,
        known: Labelled,
        unlabelled: np.ndarray,
        spelt: np.ndarray | None,
    ) -> None:
        """`spelt` has the `known` labels as a copy of them would: as amounts, or in lower case."""
        row_of_node = np.full(len(unlabelled), -1)
        row_of_node[described.nodes] = np.arange(len(described.nodes))
        # Shuffled, so that rows sorted by their label do not pass for a leak.
        chosen = np.random.default_rng(0).permutation(len(known.nodes))[:SAMPLE]
        chosen = chosen[row_of_node[known.nodes[chosen]] >= 0]
        self.table = described.table
        self.rows = row_of_node[known.nodes[chosen]]
        self.unlabelled_rows = np.flatnonzero(unlabelled[described.nodes])
        self.labels = known.labels[chosen]
        self.spelt = None if spelt is None else spelt[chosen]
        if self.labels.ndim == 2:
            self.labels = np.unique(self.labels, axis=0, return_inverse=True)[1].ravel()

    def amounts_leak(self, values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Per row of `values`: by them, or by its blanks, as a date of cancelling does."""
        values = values[:, self.rows]
        is_blank = np.isnan(values)
        leaks = self._mark_a_class(is_blank) | self._mark_a_class(
            ~is_blank & (values != centres[:, None])
        )
        # In the order of their values, fewer nodes never change their label more often.
        few = values[:, : len(self.rows) // 4]
        labels = self.labels[few.argsort()]
        changes = (labels[:, 1:] != labels[:, :-1]).sum(1) - is_blank[:, : few.shape[1]].sum(1)
        doubted = changes - self.labels.max(initial=0) <= DISAGREEMENT * len(self.rows)
        leaks[doubted] |= self._foretell(values[doubted], are_amounts=True)
        return leaks

    def ticks_leak(self, cells: Cells, ticks: sparse.csr_array) -> bool:
        codes = distinct(cells.take(self.rows))[1][None]
        marks = (
            self._mark_a_class(codes < 0).any() or self._mark_a_class(ticks[self.rows].T > 0).any()
        )
        return bool(
            marks or self._foretell(np.where(codes < 0, np.nan, codes), are_amounts=False)[0]
        )

    def _mark_a_class(self, is_set: np.ndarray | sparse.sparray) -> np.ndarray:
        """Per row, whether it is set for just one class, or for all others, as a dummy of it is."""
        count, sizes = len(self.labels), np.bincount(self.labels)
        set_for, marks = np.asarray(is_set.sum(axis=1)), np.zeros(is_set.shape[0], bool)
        for label in np.flatnonzero(np.minimum(sizes, count - sizes) >= ENOUGH_EVIDENCE):
            allowed = DISAGREEMENT * min(sizes[label], count - sizes[label])
            # Only a row that is set about as often can fit, which spares most of the counting.
            gaps = np.minimum(abs(set_for - sizes[label]), abs(count - set_for - sizes[label]))
            if (gaps <= allowed).any():
                misses = (
                    set_for + sizes[label] - 2 * (is_set @ (self.labels == label).astype(float))
                )
                marks |= np.minimum(misses, count - misses) <= allowed
        return marks

    def _foretell(self, values: np.ndarray, are_amounts: bool) -> np.ndarray:
        """Per row, whether nodes with like values nearly always have the same label."""
        order = values.argsort(kind="stable")
        values, labels = np.take_along_axis(values, order, 1), self.labels[order]
        paired, alike = ~np.isnan(values[:, 1:]), values[:, 1:] == values[:, :-1]
        differing = (labels[:, 1:] != labels[:, :-1]) & paired
        classes = self.labels.max(initial=0) + 1
        rows, columns = np.nonzero(~np.isnan(values))
        places = rows * classes + labels[rows, columns]
        sizes = np.bincount(places, minlength=len(values) * classes).reshape(-1, classes)
        if are_amounts:
            # An amount may change its label once for each class.
            steps = np.minimum(np.count_nonzero(sizes, axis=1) - 1, (differing & ~alike).sum(1))
            pairs, disagreements = paired.sum(1), differing.sum(1) - steps
        else:
            pairs, disagreements = alike.sum(1), (differing & alike).sum(1)
        by_chance = pairs * (1 - np.square(sizes).sum(1) / np.square(sizes.sum(1)).clip(1))
        is_enough = (pairs >= 0.3 * len(self.rows)) & (by_chance >= ENOUGH_EVIDENCE)
        return is_enough & (disagreements <= DISAGREEMENT * by_chance)

    @cached_property
    def known_too_late(self) -> set[str]:
        """Columns that no unlabelled node has yet, though it has most of the others.

        However little they foretell, they earn a score that no such node can have. Nodes that
        lack most columns are of another kind, and await no label.
        """
        if len(self.unlabelled_rows) < ENOUGH_EVIDENCE:
            return set()
        awaiting, late, shared = self.unlabelled_rows, set[str](), []
        for name, cells in self.table.columns.items():
            # Counting the blanks is free, and clears most columns.
            has_blanks = cells.null_count >= len(awaiting)
            if has_blanks and filled(cells.take(self.rows)).mean() <= 0.5:
                continue
            if has_blanks and not filled(cells.take(awaiting)).any():
                late.add(name)
            else:
                shared.append(cells)
        if not late:
            return late
        # A column that only says which kind a node is makes no two kinds alike.
        varying = (cells for cells in shared if len(distinct(cells.take(self.rows))[0]) > 1)
        return late if len([*islice(varying, len(late))]) == len(late) else set()

    def is_the_label(self, column: str) -> bool:
        """Whether a leak is surely one: a copy of the label, or known only where the label is."""
        cells = self.table[column]
        if len(self.unlabelled_rows) and not filled(cells.take(self.unlabelled_rows)).any():
            return True
        if self.spelt is None:
            return False
        if self.spelt.dtype.kind == "f":
            # The same amount in another unit is a copy too.
            with suppress(InputError), np.errstate(all="ignore"):
                numbers = read_numbers(self.table.only([column]).take(self.rows), column)
                return bool(abs(np.corrcoef(numbers, self.spelt)[0, 1]) > 1 - 1e-6)
            return False
        text = category_keys(as_text(cells.take(self.rows))).to_numpy(zero_copy_only=False)
        return bool((text == self.spelt).all())


class _AnyOf(LeakCheck):
    """A column leaks if it gives any one of several labels away."""

    def __init__(self, checks: list[LeakCheck]) -> None:
        self._checks = checks
        self.known_too_late = set().union(*(each.known_too_late for each in checks))

    def amounts_leak(self, values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([each.amounts_leak(values, centres) for each in self._checks])

    def ticks_leak(self, cells: Cells, ticks: sparse.csr_array) -> bool:
        return any(each.ticks_leak(cells, ticks) for each in self._checks)

    def is_the_label(self, column: str) -> bool:
        return any(each.is_the_label(column) for each in self._checks)


class LeakChecks:
    """It makes the check of each table."""

    def __init__(
        self, task: Task, known: Labelled, unlabelled: np.ndarray, classes: list[Any]
    ) -> None:
        self._unlabelled, nodes, labels = unlabelled, known.nodes, known.labels
        # For each label: its nodes with their strata, and how a copy would spell it.
        self.labels: list[tuple[Labelled, np.ndarray | None]] = []
        if isinstance(filled := task.known(labels), np.ndarray):
            for column, rows in zip(labels.T, filled.T, strict=True):
                own = column[rows].astype(float)
                strata = own.astype(int) if task.has_classes else Numbers().strata(own)
                self.labels.append((Labelled(nodes[rows], strata), own))
        elif task.has_classes:
            names = np.array([str(name).lower() for name in classes])
            self.labels.append((known, names[labels] if task.is_exclusive else None))
        else:
            self.labels.append((Labelled(nodes, task.strata(labels)), labels))

    def of(self, described: Described, owners: np.ndarray | None = None) -> LeakCheck:
        """With `owners`, the rows are nodes or edges of graphs, and a graph's first counts."""
        checks, unlabelled = [], self._unlabelled
        first = np.arange(len(unlabelled))
        if owners is not None:
            graphs, rows = np.unique(owners, return_index=True)
            first[:], unlabelled = -1, np.isin(np.arange(len(owners)), rows[unlabelled[graphs]])
            first[graphs] = rows
        for known, spelt in self.labels:
            kept = first[known.nodes] >= 0
            own = Labelled(first[known.nodes[kept]], known.labels[kept])
            checks.append(
                LeakCheck(described, own, unlabelled, None if spelt is None else spelt[kept])
            )
        return _AnyOf(checks) if checks[1:] else checks[0]
