"""A run's two records, as JSON holds them."""

from functools import cached_property
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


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

    @cached_property
    def ancestors(self) -> list[Record]:
        """Every trial that passed genes or weights down to the winner."""
        found: dict[int, Record] = {}
        waiting = [self.winner]
        while waiting:
            for source in self.sources(waiting.pop()):
                if source["id"] not in found:
                    found[source["id"]] = source
                    waiting.append(source)
        return list(found.values())

    def sources(self, trial: Record) -> list[Record]:
        """The trial's parents, then any other donors of its weights, each once."""
        ids = dict.fromkeys([*trial["parents"], *trial["donors"]])
        return [self.by_id[source] for source in ids if source in self.by_id]

    @property
    def fitness_title(self) -> str:
        what = "share of the validation error removed" if self.is_error else "validation score"
        return f"{what} (optimistic)"

    def latency(self, trial: Record) -> float | None:
        return self.summary["latencies"].get(str(trial["id"]))
