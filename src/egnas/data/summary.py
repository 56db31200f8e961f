"""What was understood of the data, for the user to check before training."""

from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

SHOWN_CLASSES = 8
SHOWN_NAMES = 6
TABLE_ORDER = ("examples", "graphs", "nodes", "features", "edges")


@dataclass(frozen=True)
class ColumnRole:
    name: str
    table: str
    role: str
    detail: str = ""


@dataclass(frozen=True)
class Summary:
    name: str
    nodes: int
    edges: int
    directed: bool
    weighted: bool
    features: int
    split: dict[str, int]
    classes: list[Any]
    # Per class, its training and validation nodes.
    class_counts: list[int]
    columns: list[ColumnRole]
    notes: list[str]
    # For amounts, their lowest, median and highest among those nodes.
    label_range: list[float] | None = None
    # With times or several tables: how many examples there are, and a line on each table.
    examples: int | None = None
    schema: list[str] = field(default_factory=list)
    # The features that were found in other tables, in words, with their shares of the gain.
    aggregates: list[dict[str, Any]] = field(default_factory=list)

    # For links, which edges were held out: "random", "the latest" or "the given".
    held_out: str | None = None
    # "molecules" or "graphs", if the examples are such. And the label columns, if several.
    whole: str | None = None
    labels: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> list[str]:
        kind = ("directed" if self.directed else "undirected") + " weighted" * self.weighted
        by_size = sorted(zip(self.classes, self.class_counts, strict=True), key=lambda c: -c[1])
        classes = listed([f"{name} ({count:,})" for name, count in by_size], SHOWN_CLASSES)
        size = f"{self.nodes:,} nodes, {self.edges:,} {kind} edges"
        if self.examples is not None:
            size = f"{self.examples:,} " + (
                f"{self.whole} with {size}" if self.whole else "examples"
            )
        lines = [
            f"{self.name}: {size}, {self.features:,} features",
            "Regression: labels from {0:,.11g} to {2:,.11g}, with median {1:,.11g}".format(
                *self.label_range
            )
            if self.label_range
            else f"Links: {self.held_out} edges are held out, and told from as many random pairs"
            if self.held_out
            else f"{len(self.labels):,} labels, each "
            + (f"a yes or a no: {classes}" if classes else f"a number: {listed(self.labels)}")
            if self.labels
            else f"{len(self.classes):,} classes: {classes}",
            "Split: " + ", ".join(f"{count:,} {part}" for part, count in self.split.items()),
            *["Tables:"] * bool(self.schema),
            *(f"  {line}" for line in self.schema),
            *self._column_lines(),
            *(f"Note: {note}" for note in self.notes),
        ]
        return [without_control_codes(line) for line in lines]

    def _column_lines(self) -> list[str]:
        lines = []
        for table, columns in groupby(self.columns, lambda column: column.table):
            alike: dict[str, list[str]] = {}
            for column in columns:
                role = f"{column.role} ({column.detail})" if column.detail else column.role
                alike.setdefault(role, []).append(column.name)
            lines.append(f"Columns of {'the ' * (table in TABLE_ORDER)}{table}:")
            lines += [f"  {role}: {listed(names)}" for role, names in alike.items()]
        return lines


def without_control_codes(line: str) -> str:
    """A user's text must not be able to move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else " " for char in line)


def listed(names: list[Any], most: int = SHOWN_NAMES) -> str:
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
