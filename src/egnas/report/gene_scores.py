"""Validation scores grouped by the value of each gene: an association, not an effect."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import quantiles
from typing import Any

from egnas.report import genomes, text
from egnas.report.figures import Bar
from egnas.report.records import Record, Run, fitness

# A median of fewer trials is shown, but does not rank its gene.
MIN_TRIALS = 3
# Past so many values, a numeric gene is cut into ranges and another keeps its commonest.
MAX_VALUES = 10
RANGES = 5


@dataclass(frozen=True)
class Group:
    """The trials that share a value."""

    label: str
    trials: int
    quartiles: tuple[float, ...]
    has_winner: bool

    @property
    def median(self) -> float:
        return self.quartiles[1]

    @property
    def is_thin(self) -> bool:
        return self.trials < MIN_TRIALS


@dataclass(frozen=True)
class Gene:
    name: str
    groups: list[Group]

    @property
    def bars(self) -> list[Bar]:
        return [
            Bar(
                group.label,
                group.median,
                text.score(group.median),
                group.quartiles[::2],
                "--orange" if group.has_winner else "--faint" if group.is_thin else "--blue",
                text.count(group.trials, "trial"),
            )
            for group in self.groups
        ]

    @property
    def spread(self) -> float | None:
        """From the lowest median to the highest; None unless two values were tried enough."""
        medians = [group.median for group in self.groups if not group.is_thin]
        return max(medians) - min(medians) if len(medians) > 1 else None


def gene_scores(run: Run) -> list[Gene]:
    """The genes that varied enough to compare, the widest spread first."""
    # A trial that the clock stopped says more about the clock than about its genes.
    finished = [trial for trial in run.scored if trial["status"] == "ok"]
    genes = []
    for place, holders in _places(finished).items():
        for key in dict.fromkeys(key for _, held in holders for key in held):
            values = (
                (trial, held.get(key, "default"))
                for trial, held in holders
                if genomes.applies(held, key)
            )
            genes.append(Gene(place + text.words(key), _groups(values, run.winner)))
    compared = [gene for gene in genes if gene.spread is not None]
    return sorted(compared, key=lambda gene: -(gene.spread or 0))


def _places(trials: list[Record]) -> dict[str, list[tuple[Record, Record]]]:
    """Each trial's genes by place. Of the layers, only the ends compare across depths."""
    places = defaultdict(list)
    for trial in trials:
        layers = genomes.effective_layers(trial["genome"])
        genes, estimator = genomes.global_genes(trial["genome"]), trial["genome"].get("estimator")
        places["the "].append((trial, {"estimator": genes.pop("estimator", "network")}))
        if estimator:
            places[f"{estimator}: "].append((trial, genes))
        else:
            places[""].append((trial, {"layers": len(layers), **genes}))
        if len(layers) > 1:
            places["first layer: "].append((trial, layers[0]))
        if layers:
            places["last layer: "].append((trial, layers[-1]))
    return places


def _groups(values: Iterable[tuple[Record, Any]], winner: Record) -> list[Group]:
    by_number, by_name = defaultdict(list), defaultdict(list)
    for trial, value in values:
        if type(value) in (int, float):
            by_number[value].append(trial)
        else:
            by_name[value if isinstance(value, str) else text.value(value)].append(trial)
    commonest = sorted(by_name.items(), key=lambda item: -len(item[1]))[:MAX_VALUES]
    named = [_group(name, trials, winner) for name, trials in commonest]
    numeric = [_group(label, trials, winner) for label, trials in _in_ranges(by_number)]
    return numeric + sorted(named, key=lambda group: -group.median)


def _in_ranges(by_number: dict[float, list[Record]]) -> list[tuple[str, list[Record]]]:
    """Rising values, merged into ranges of about equally many trials where there are many."""
    numbers = sorted(by_number)
    if len(numbers) <= MAX_VALUES:
        return [(text.value(number), by_number[number]) for number in numbers]
    cuts = quantiles([number for number in numbers for _ in by_number[number]], n=RANGES)
    ranges = defaultdict(list)
    for number in numbers:
        ranges[bisect_left(cuts, number)].append(number)
    return [
        (
            " – ".join(dict.fromkeys([text.value(members[0]), text.value(members[-1])])),
            [trial for number in members for trial in by_number[number]],
        )
        for members in ranges.values()
    ]


def _group(label: str, trials: list[Record], winner: Record) -> Group:
    scores = [fitness(trial) for trial in trials]
    quartiles = quantiles(scores, method="inclusive") if len(scores) > 1 else scores * 3
    return Group(label, len(trials), tuple(quartiles), any(trial is winner for trial in trials))
