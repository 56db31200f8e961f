"""What a search gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from egnas.model.model import Model
from egnas.report.page import render_for_notebook
from egnas.report.records import merit
from egnas.store.folder import SUMMARY, RunFolder

LEADING_COLUMNS = ["id", "merit", "score", "loss", "parameters", "epochs", "seconds", "status"]
IMPORTANCE = {"kind": str, "name": str, "table": str, "worth": float, "low": float, "high": float}


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    summary: dict[str, Any] = field(repr=False)
    model: Model = field(repr=False)
    # As `predictions.csv`, with every value exact.
    predictions: pd.DataFrame = field(repr=False)
    trials: list[dict[str, Any]] = field(repr=False)

    @classmethod
    def finished(cls, folder: RunFolder, model: Model, predictions: pd.DataFrame) -> "Run":
        return cls(folder.path, folder.read(SUMMARY), model, predictions, folder.journal.records())

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row per trial, highest merit first. Except under `auto`, merit follows the score."""
        table = pd.DataFrame(self.trials)
        table["merit"] = np.array([*map(merit, self.trials)], float)
        table = table[[*LEADING_COLUMNS, *table.columns.drop(LEADING_COLUMNS)]]
        order = ["merit", "loss", "id"]
        return table.sort_values(order, ascending=[False, True, True], ignore_index=True)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """What the model relies on, best first.

        `worth` is how much worse the metric gets without an input, and `low` and `high` are the
        ends of its 95% interval. It is empty if there was no time to measure it.
        """
        records = self.summary.get("importance", [])
        return pd.DataFrame(records, columns=[*IMPORTANCE]).astype(IMPORTANCE)

    def _repr_html_(self) -> str:
        return render_for_notebook(self.summary, self.trials, self.folder)
