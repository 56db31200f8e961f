"""How good the model is, and whether the graph helped. It claims no more than intervals allow."""

from dataclasses import dataclass, field

from egnas.report import text
from egnas.report.figures import Bar
from egnas.report.records import Record
from egnas.tasks import METRICS

# A baseline's name beside its bar, and in a sentence.
SIMPLEST = {
    "majority": ("Majority class", "always giving the commonest answer"),
    "mean": ("The average", "always giving the average"),
    "adamic_adar": ("Adamic-Adar", "counting common neighbours (Adamic-Adar)"),
}
OWN_COLUMNS = "an untuned one that sees only each example's own columns"


@dataclass(frozen=True)
class Headline:
    # The rows that the scores are from: "test", or "validation" where there are no test rows.
    on: str
    score: float
    interval: list[float] | None
    # Of the task's baseline, which is called `simplest`.
    baseline: float
    no_graph: float | None
    simplest: str = "majority"
    # -1 where lower is better.
    sign: int = 1
    importance: list[Record] = field(default_factory=list)

    def beats(self, rival: float) -> bool:
        """Clearly so: with the whole of its interval."""
        return all(self.sign * end > self.sign * rival for end in self.interval or [rival])

    @property
    def gain(self) -> float:
        return self.sign * (self.score - self.baseline)

    @property
    def verdict(self) -> str:
        simplest = SIMPLEST[self.simplest][1]
        if self.gain <= 0:
            return f"The model does no better than {simplest}."
        if self.interval is None:
            return (
                "There is no test set. The search chose the model by its validation score, "
                "so expect a worse one on new data."
            )
        if self.beats(self.baseline):
            return f"The model clearly beats {simplest}."
        return f"The model is not clearly better than {simplest}."

    @property
    def structure(self) -> Record | None:
        """Of the edges and the other tables, what the model most surely relies on."""
        found = [each for each in self.importance if each["kind"] in ("edges", "table")]
        return max(found, key=lambda each: each["low"], default=None)

    @property
    def graph_helped(self) -> str:
        """The baseline is untuned, so beating it is no proof without a look inside the model."""
        relies = self.structure and self.structure["low"] > 0
        if self.no_graph is None:
            return "The model relies on it" if relies else "Not clearly" if self.structure else ""
        if not self.beats(self.no_graph):
            is_worse = self.interval and all(
                self.sign * end < self.sign * self.no_graph for end in self.interval
            )
            return "No" if is_worse else "Not clearly"
        return "Yes" if relies else "Not clearly" if self.structure else "Probably"

    @property
    def graph_evidence(self) -> list[str]:
        found = []
        if self.no_graph is not None:
            # Rounded first, so that it is the difference of the two figures on the page.
            gap = self.sign * (round(self.score, 3) - round(self.no_graph, 3))
            side = f"{text.score(abs(gap))} {'better' if gap > 0 else 'worse'} than"
            found.append(f"The model scores {side if gap else 'the same as'} {OWN_COLUMNS}.")
            if not self.interval:
                found.append("Without a test set, that may be luck.")
            elif self.interval[0] <= self.no_graph <= self.interval[1]:
                found.append("That score is within the model's interval.")
            elif gap > 0 and self.graph_helped != "Yes":
                found.append("Tuning may account for the gap, in part or whole.")
        if part := self.structure:
            what = (
                "the edges" if part["kind"] == "edges" else f"the table {text.quoted(part['name'])}"
            )
            worth, low, high = (text.score(part[key]) for key in ("worth", "low", "high"))
            found.append(
                f"Doing without {what} costs the model {worth} (95% interval {low} to {high})."
            )
        return found

    def bars(self, summary: Record) -> list[Bar]:
        members = len(summary["members"])
        name = f"This ensemble of {members}" if members > 1 else "This model"
        rivals = {
            "Best single model": summary["best_single"][self.on] if members > 1 else None,
            "Without the graph": self.no_graph,
            SIMPLEST[self.simplest][0]: self.baseline,
        }
        return [Bar(name, self.score, text.score(self.score), self.interval)] + [
            Bar(rival, score, text.score(score), colour="--faint")
            for rival, score in rivals.items()
            if score is not None
        ]


def headline(summary: Record) -> Headline:
    on, baselines = "validation" if summary["test"] is None else "test", summary["baselines"]
    name = next(name for name in baselines if name != "no_graph")
    return Headline(
        on,
        summary[on],
        summary["test_interval"],
        baselines[name][on],
        baselines["no_graph"] and baselines["no_graph"][on],
        name,
        -1 if METRICS[summary["metric"]].is_error else 1,
        summary.get("importance", []),
    )
