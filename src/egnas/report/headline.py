"""The delivered model's score beside the baselines."""

from dataclasses import dataclass

from egnas.report import text
from egnas.report.records import Record


@dataclass(frozen=True)
class Headline:
    # The nodes that the scores are from: "test", or "validation" where there are no test nodes.
    on: str
    score: float
    interval: list[float] | None
    majority: float
    no_graph: float | None

    @property
    def verdict(self) -> str:
        """What the baselines say, claiming no more than the interval allows."""
        if self.score <= self.majority:
            return "The model does no better than always giving the commonest answer."
        if self.interval is None:
            return (
                "There are no test nodes. The search chose the model on the validation nodes, "
                "so expect a lower score on new ones."
            )
        low, high = self.interval
        if low <= self.majority:
            return "The model is not clearly better than always giving the commonest answer."
        if self.no_graph is None:
            return "The model clearly beats always giving the commonest answer."
        # Rounded first, so that it is the difference of the two figures on the page.
        gap = text.score(abs(round(self.score, 3) - round(self.no_graph, 3)))
        if self.no_graph < low:
            return f"The model scores {gap} more than an untuned one that ignores the edges."
        if self.no_graph > high:
            return f"The model scores {gap} less than an untuned one that ignores the edges."
        return "An untuned model that ignores the edges scores within this model's interval."


def headline(summary: Record) -> Headline:
    on = "validation" if summary["test"] is None else "test"
    majority, no_graph = summary["baselines"]["majority"], summary["baselines"]["no_graph"]
    return Headline(
        on, summary[on], summary["test_interval"], majority[on], no_graph[on] if no_graph else None
    )
