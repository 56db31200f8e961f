"""Where the winner's genes and weights came from."""

from dataclasses import dataclass, field

from egnas.report import genomes
from egnas.report.records import Record, Run

# Each one can double the height of the drawing.
GENERATIONS_DRAWN = 3
MAX_STEPS = 8


@dataclass(frozen=True)
class Relative:
    trial: Record
    generations_back: int
    row: float


@dataclass(frozen=True)
class Link:
    parent: Relative
    child: Relative

    @property
    def gave_weights(self) -> bool:
        return self.parent.trial["id"] in self.child.trial["donors"]


@dataclass
class Pedigree:
    """A tree, so that no lines cross: an ancestor on both sides appears twice."""

    relatives: list[Relative] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    rows: int = 0

    @property
    def columns(self) -> int:
        return 1 + max(relative.generations_back for relative in self.relatives)


@dataclass(frozen=True)
class Step:
    """A trial beside the parent that it resembles most, which is None for a founder."""

    trial: Record
    parent: Record | None
    changes: list[str]

    @property
    def donations(self) -> dict[int, str]:
        """Per donor, the layers that started from its weights."""
        positions: dict[int, list[int]] = {}
        for position, donor in enumerate(self.trial["donors"], start=1):
            if donor is not None:
                positions.setdefault(donor, []).append(position)
        return {donor: genomes.layer_numbers(layers) for donor, layers in positions.items()}


def pedigree(run: Run) -> Pedigree:
    tree = Pedigree()

    def place(trial: Record, generations_back: int) -> Relative:
        sources = run.sources(trial)[:2] if generations_back < GENERATIONS_DRAWN else []
        parents = [place(source, generations_back + 1) for source in sources]
        if parents:
            row = (parents[0].row + parents[-1].row) / 2
        else:
            row = tree.rows
            tree.rows += 1
        relative = Relative(trial, generations_back, row)
        tree.relatives.append(relative)
        tree.links += [Link(parent, relative) for parent in parents]
        return relative

    place(run.winner, 0)
    return tree


def line_of_descent(run: Run) -> list[Step]:
    """The latest steps that led to the winner, oldest first."""
    steps = [_step(run, run.winner)]
    while steps[-1].parent and len(steps) < MAX_STEPS:
        steps.append(_step(run, steps[-1].parent))
    return steps[::-1]


def _step(run: Run, trial: Record) -> Step:
    steps = [
        Step(trial, source, genomes.changes(source["genome"], trial["genome"]))
        for source in run.sources(trial)
    ]
    return min(steps, key=lambda step: len(step.changes), default=Step(trial, None, []))
