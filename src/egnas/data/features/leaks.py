"""Finds columns that give the label away, from training and validation labels only."""

import numpy as np

from egnas.core.problem import Labelled
from egnas.data.cells import as_text, distinct, filled
from egnas.data.features.encoders import Block, Date, Encoder, Number, category_keys
from egnas.data.raw import Described

SAMPLE = 20_000
# A leak: nodes with like values differ in their label this much less often than by chance.
DISAGREEMENT = 0.05
# With fewer disagreements expected by chance, their absence shows nothing.
ENOUGH_EVIDENCE = 8


class LeakCheck:
    def __init__(
        self, described: Described, known: Labelled, unlabelled: np.ndarray, classes: list[object]
    ) -> None:
        row_of_node = np.full(len(unlabelled), -1)
        row_of_node[described.nodes] = np.arange(len(described.nodes))
        # Shuffled, so that rows sorted by their label do not pass for a leak.
        chosen = np.random.default_rng(0).permutation(len(known.nodes))[:SAMPLE]
        chosen = chosen[row_of_node[known.nodes[chosen]] >= 0]
        self.table = described.table
        self.rows = row_of_node[known.nodes[chosen]]
        self.unlabelled_rows = np.flatnonzero(unlabelled[described.nodes])
        self.labels = known.labels[chosen]
        self.label_text = None
        if self.labels.ndim == 2:
            self.labels = np.unique(self.labels, axis=0, return_inverse=True)[1].ravel()
        else:
            self.label_text = np.array([str(name).lower() for name in classes])[self.labels]

    def gives_label_away(self, encoder: Encoder) -> bool:
        """By its values, or by where it is blank, as a date of cancelling does."""
        table = self.table.only([encoder.name]).take(self.rows)
        cells = table[encoder.name]
        present = filled(cells)
        if not present.all() and self._foretells(present, self.labels, is_amount=False):
            return True
        block = encoder.blocks(encoder.read(table, encoder.name))[0]
        if self._marks_a_class(block):
            return True
        is_amount = isinstance(encoder, Number | Date)
        values = block if is_amount else distinct(cells)[1]
        return self._foretells(values[present], self.labels[present], is_amount)

    def _marks_a_class(self, block: Block) -> bool:
        """Whether a feature is set for just one class, or for all others, as a dummy of it is."""
        block = block[:, None] if block.ndim == 1 else block
        rows, features = block.nonzero()
        count, sizes = len(self.labels), np.bincount(self.labels)
        set_for = np.bincount(features, minlength=block.shape[1])
        for label in np.flatnonzero(np.minimum(sizes, count - sizes) >= ENOUGH_EVIDENCE):
            allowed = DISAGREEMENT * min(sizes[label], count - sizes[label])
            # Only a feature that is set about as often can fit, which spares most of the counting.
            gaps = np.minimum(abs(set_for - sizes[label]), abs(count - set_for - sizes[label]))
            if gaps.min() <= allowed:
                hits = np.bincount(features[self.labels[rows] == label], minlength=len(set_for))
                misses = set_for + sizes[label] - 2 * hits
                if np.minimum(misses, count - misses).min() <= allowed:
                    return True
        return False

    def _foretells(self, values: np.ndarray, labels: np.ndarray, is_amount: bool) -> bool:
        order = values.argsort(kind="stable")
        values, labels = values[order], labels[order]
        alike, differing = values[1:] == values[:-1], labels[1:] != labels[:-1]
        if is_amount:
            # An amount may change its label once for each class.
            steps = min(len(np.unique(labels)) - 1, int((differing & ~alike).sum()))
            pairs, disagreements = len(alike), int(differing.sum()) - steps
        else:
            pairs, disagreements = int(alike.sum()), int((differing & alike).sum())
        if pairs < max(1, 0.3 * len(self.rows)):
            return False
        by_chance = pairs * (1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
        return bool(by_chance >= ENOUGH_EVIDENCE and disagreements <= DISAGREEMENT * by_chance)

    def is_the_label(self, encoder: Encoder) -> bool:
        """Whether a leak is surely one: a copy of the label, or known only where the label is."""
        cells = self.table[encoder.name]
        if len(self.unlabelled_rows) and not filled(cells.take(self.unlabelled_rows)).any():
            return True
        if self.label_text is None:
            return False
        text = category_keys(as_text(cells.take(self.rows))).to_numpy(zero_copy_only=False)
        return bool((text == self.label_text).all())
