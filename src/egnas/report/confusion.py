"""Which classes the model mixes up."""

from collections import Counter
from dataclasses import dataclass

from egnas.report.records import Record

MAX_MATRIX_CLASSES = 20
MAX_MISTAKES = 3
MAX_LABELS = 100
# The summary's index for a class that the model never saw, and ours for those left out.
UNSEEN, OTHERS = -1, -2


@dataclass(frozen=True)
class Row:
    name: str
    counts: list[int]
    # The column of right answers. Classes that are lumped together or unseen have none.
    diagonal: int | None
    is_lumped: bool

    @property
    def total(self) -> int:
        return sum(self.counts)

    @property
    def recall(self) -> float | None:
        return None if self.diagonal is None else _share(self.counts[self.diagonal], self.total)


@dataclass(frozen=True)
class Matrix:
    columns: list[str]
    rows: list[Row]
    precisions: list[float | None]
    classes_left_out: int
    # True class, predicted class and count, the commonest first.
    mistakes: list[tuple[str, str, int]]


def matrix(cells: list[list[int]], classes: list[object]) -> Matrix:
    """The confusion matrix of the largest classes, with the rest in one row and column."""
    names = {index: str(name) for index, name in enumerate(classes)}
    sizes: Counter[int] = Counter()
    for true, _, count in cells:
        sizes[true] += count
    shown = sorted(sorted(names, key=lambda index: -sizes[index])[:MAX_MATRIX_CLASSES])
    left_out = len(classes) - len(shown)
    names |= {UNSEEN: "(not in training)", OTHERS: "(all others)"}

    own_place = {index: index for index in [*shown, UNSEEN]}
    counts: Counter[tuple[int, int]] = Counter()
    for true, predicted, count in cells:
        counts[own_place.get(true, OTHERS), own_place.get(predicted, OTHERS)] += count
    columns = shown + [OTHERS] * bool(left_out)
    rows = [
        Row(
            names[true],
            [counts[true, predicted] for predicted in columns],
            position if true in shown else None,
            true == OTHERS,
        )
        for position, true in enumerate(columns + [UNSEEN] * bool(sizes[UNSEEN]))
    ]
    precisions = [
        _share(counts[index, index], sum(row.counts[position] for row in rows))
        for position, index in enumerate(shown)
    ] + [None] * bool(left_out)
    wrong = sorted((cell for cell in cells if cell[0] != cell[1]), key=lambda cell: -cell[2])
    mistakes = [(names[true], names[said], count) for true, said, count in wrong[:MAX_MISTAKES]]
    return Matrix([names[index] for index in columns], rows, precisions, left_out, mistakes)


def label_scores(per_label: list[list[int]], classes: list[object]) -> list[Record]:
    """With several labels per node: the commonest labels, each scored on its own."""
    rows: list[Record] = [
        {
            "name": name,
            "nodes": found + missed,
            "found": found,
            "missed": missed,
            "false_alarms": false_alarms,
            "precision": _share(found, found + false_alarms),
            "recall": _share(found, found + missed),
            "f1": _share(2 * found, 2 * found + false_alarms + missed),
        }
        for name, (found, false_alarms, missed) in zip(classes, per_label, strict=True)
    ]
    return sorted(rows, key=lambda row: -row["nodes"])[:MAX_LABELS]


def found_by_class(confusion: Record) -> dict[int, tuple[int, int]]:
    """For each class that occurs, how many of its members were found, and how many there are."""
    found: Counter[int] = Counter()
    sizes: Counter[int] = Counter()
    for at, (hits, _, missed) in enumerate(confusion.get("per_label", [])):
        found[at], sizes[at] = hits, hits + missed
    for true, predicted, count in confusion.get("cells", []):
        found[true] += count * (true == predicted)
        sizes[true] += count
    return {at: (found[at], size) for at, size in sizes.items() if size and at != UNSEEN}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
