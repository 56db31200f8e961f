"""The delivered model's score beside the baselines."""

from dataclasses import dataclass

from egnas.report import text
from egnas.report.records import Record
from egnas.tasks import METRICS

SIMPLEST = {"majority": "always giving the commonest answer", "adamic_adar": "Adamic-Adar"}


@dataclass(frozen=True)
class Headline:
    # The nodes that the scores are from: "test", or "validation" where there are no test nodes.
    on: str
    score: float
    interval: list[float] | None
    # Of the task's baseline, which is called `simplest`.
    baseline: float
    no_graph: float | None
    simplest: str = SIMPLEST["majority"]
    # -1 where lower is better.
    sign: int = 1

    @property
    def top(self) -> float:
        """The score that fills a bar."""
        scores = self.score, self.baseline, self.no_graph or 0, *(self.interval or ())
        return 1 if self.sign > 0 else max(scores) or 1

    @property
    def verdict(self) -> str:
        """What the baselines say, claiming no more than the interval allows."""
        sign = self.sign
        if sign * self.score <= sign * self.baseline:
            return f"The model does no better than {self.simplest}."
        if self.interval is None:
            return (
                "There are no test nodes. The search chose the model on the validation nodes, "
                "so expect a worse score on new ones."
            )
        worst, best = sorted(sign * end for end in self.interval)
        if worst <= sign * self.baseline:
            return f"The model is not clearly better than {self.simplest}."
        if self.no_graph is None:
            return f"The model clearly beats {self.simplest}."
        if worst <= sign * self.no_graph <= best:
            return "An untuned model that ignores the edges scores within this model's interval."
        # Rounded first, so that it is the difference of the two figures on the page.
        gap = text.score(abs(round(self.score, 3) - round(self.no_graph, 3)))
        side = "better" if sign * self.no_graph < worst else "worse"
        return f"The model scores {gap} {side} than an untuned one that ignores the edges."


def headline(summary: Record) -> Headline:
    on, baselines = "validation" if summary["test"] is None else "test", summary["baselines"]
    name = next(name for name in baselines if name != "no_graph")
    no_graph = baselines["no_graph"] and baselines["no_graph"][on]
    simplest = SIMPLEST.get(name, "always giving the average")
    sign = -1 if METRICS[summary["metric"]].is_error else 1
    return Headline(
        on, summary[on], summary["test_interval"], baselines[name][on], no_graph, simplest, sign
    )
