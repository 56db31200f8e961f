"""What a user can say about their data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Any

from egnas.core.errors import InputError
from egnas.options import ColumnKey, FilePath, Label, TableSource

# The options that say where data lies.
SOURCES = ("nodes", "edges", "features", "tables", "examples", "schema", "molecules", "graphs")
# What `split_by` takes beside a column.
RANDOM, TIME = ORDERS = "random", "time"
SCAFFOLD = "scaffold"
_SINGLE: tuple[str, ...] = ("id", "source", "target", "weight", "unlabelled", "positive")
_SINGLE += ("entity", "as_of", "split_by", "edge_label", "smiles", "graph_id")
LINKS = "links"


@dataclass(frozen=True)
class DataOptions:
    """Whatever is left out is inferred."""

    nodes: TableSource | None = None
    edges: TableSource | None = None
    features: TableSource | None = None
    tables: FilePath | Mapping[str, TableSource] | None = None
    examples: TableSource | None = None
    schema: FilePath | None = None
    entity: str | None = None
    molecules: TableSource | None = None
    smiles: ColumnKey | None = None
    # The molecules' other columns are no features, but for these.
    use: tuple[ColumnKey, ...] = ()
    graphs: TableSource | None = None
    graph_id: ColumnKey | None = None
    # A column, or a date. The empty text means that every edge is known before every label.
    as_of: ColumnKey | None = None
    event_time: tuple[ColumnKey, ...] = ()
    # "random", "time", "scaffold" or a column.
    split_by: ColumnKey | None = None
    id: ColumnKey | None = None
    # A column, or for whole graphs a tuple of several.
    label: Any = None
    edge_label: ColumnKey | None = None
    source: ColumnKey | None = None
    target: ColumnKey | None = None
    weight: ColumnKey | None = None
    split_column: ColumnKey | None = None
    ignore: tuple[ColumnKey, ...] = ()
    # The label that means "none". The empty text makes every value a class.
    unlabelled: Label | None = None
    multi_label: bool = False
    directed: bool = False
    # Each as "COLUMN=VALUE".
    edge_filter: tuple[str, ...] = ()
    # Which of several stored splits to use.
    split: int | None = None
    # "classification", "regression" or "links".
    task: str | None = None
    metric: str | None = None
    # Of two classes, the one that a ranking and the threshold are about. None: the rarer one.
    positive: Label | None = None
    keep_leaks: bool = False
    # Of text files.
    encoding: str | None = None
    # Whether an edge's two ends are different kinds of node, even if their ids are alike.
    bipartite: bool | None = None
    # A pretrained sentence encoder: its name at Hugging Face, or its folder.
    text_model: str | None = None

    @property
    def asks_about_edges(self) -> bool:
        """Then the nodes have no label, and need no table."""
        return self.task == LINKS or self.edge_label is not None

    @property
    def labels(self) -> tuple[ColumnKey, ...]:
        if isinstance(self.label, str) or not isinstance(self.label, Iterable):
            return () if self.label is None else (self.label,)
        return tuple(self.label)

    def __post_init__(self) -> None:
        labels = self.labels
        if not all(isinstance(key, str | Integral) for key in labels) or hasattr(
            self.label, "iloc"
        ):
            raise InputError(f"--label takes a column's name, not a {type(self.label).__name__}")
        object.__setattr__(self, "label", labels if labels[1:] else next(iter(labels), None))
        for name in ("ignore", "edge_filter", "event_time", "use"):
            value = getattr(self, name)
            several = (value,) if isinstance(value, str | int) else tuple(value or ())
            object.__setattr__(self, name, several)
        if isinstance(self.as_of, date):
            object.__setattr__(self, "as_of", self.as_of.isoformat())
        for name in _SINGLE:
            value = getattr(self, name)
            if isinstance(value, Iterable) and not isinstance(value, str):
                raise InputError(f"--{name} takes one name or value, not a {type(value).__name__}")
        if self.text_model:
            folder = Path(self.text_model).expanduser()
            name = str(folder.absolute() if folder.is_dir() else self.text_model)
            object.__setattr__(self, "text_model", name)
        for name in ("task", "metric"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, value.strip().lower().replace("_", "-"))
