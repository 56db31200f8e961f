"""A run's two records, as JSON holds them."""

from functools import cached_property
from typing import Any

from egnas.report import text
from egnas.tasks import Links

type Record = dict[str, Any]


def merit(trial: Record) -> float:
    """What the search ranked a scored trial by."""
    return fitness(trial) if trial.get("merit") is None else trial["merit"]


def fitness(trial: Record) -> float:
    """The score, or where lower is better, the share of the baseline's error that is gone."""
    return trial["score"] if trial.get("fitness") is None else trial["fitness"]


class Run:
    """The summary and the journal, with the look-ups that several sections share."""

    def __init__(self, summary: Record, trials: list[Record]) -> None:
        self.summary = summary
        self.trials = trials
        self.by_id = {trial["id"]: trial for trial in trials}
        self.scored = [trial for trial in trials if trial["score"] is not None]
        self.is_error = any(trial.get("fitness") is not None for trial in trials)
        self.has_merits = any(trial.get("merit") is not None for trial in trials)
        self.winner = self.by_id[summary["best_trial"]]
        self.member_weights = {member["trial"]: member["weight"] for member in summary["members"]}

    @cached_property
    def ranked(self) -> list[Record]:
        """Best first. Of equal merits the winner leads, then the lower loss."""
        return sorted(
            self.scored,
            key=lambda trial: (-merit(trial), trial is not self.winner, trial["loss"] or 0),
        )

    @property
    def has_links(self) -> bool:
        return self.summary.get("task") == Links.name

    @property
    def noun(self) -> str:
        """What an example is."""
        data = self.summary["data"]
        labelled = [column["table"] for column in data["columns"] if column["role"] == "label"]
        if self.has_links or labelled == ["edges"]:
            return "edge"
        return (data.get("whole") or ("examples" if data.get("examples") else "nodes"))[:-1]

    @property
    def held_out(self) -> str:
        """The examples that the scores are from, as in "500 test nodes"."""
        on = "validation" if self.summary["test"] is None else "test"
        return text.count(self.summary["data"]["split"][on], f"{on} {self.noun}")

    @property
    def fitness_title(self) -> str:
        return f"{'error removed' if self.is_error else 'validation score'} (optimistic)"

    def latency(self, trial: Record) -> float | None:
        return self.summary["latencies"].get(str(trial["id"]))
