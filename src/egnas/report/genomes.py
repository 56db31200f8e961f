"""Genomes in words. A gene that is not named here is shown by its key and value."""

from dataclasses import dataclass
from itertools import groupby

from egnas.report import text
from egnas.report.records import Record

MAX_BLOCKS_IN_A_LINE = 4
# A dense layer has none of these.
MESSAGE_GENES = ("aggregation", "heads")
_HEADLINE_GENES = ("attention", "heads", "units")


@dataclass(frozen=True)
class Block:
    """A run of equal layers, counted from 1."""

    first: int
    repeats: int
    genes: Record

    @property
    def name(self) -> str:
        last = self.first + self.repeats - 1
        return f"layer {last}" if self.repeats == 1 else f"layers {self.first}–{last}"

    @property
    def is_dense(self) -> bool:
        return self.genes.get("attention") == "none"

    @property
    def kind(self) -> str:
        return "dense" if self.is_dense else self.genes.get("attention", "layer")

    @property
    def shape(self) -> str:
        units = str(self.genes.get("units", "outputs"))
        return units if self.is_dense else f"{self.genes.get('heads', 1)}×{units}"

    @property
    def details(self) -> Record:
        """The genes in use, but for attention and shape."""
        return {key: gene for key, gene in in_use(self.genes).items() if key not in _HEADLINE_GENES}

    @property
    def description(self) -> str:
        """One of its layers, in a line."""
        details = (
            text.value(gene) if key in ("aggregation", "activation") else phrase(key, gene)
            for key, gene in self.details.items()
        )
        return ", ".join([f"{self.kind} {self.shape}", *details])

    def __str__(self) -> str:
        return self.description if self.repeats == 1 else f"{self.repeats} × ({self.description})"


def effective_layers(genome: Record) -> list[Record]:
    """The layers, less genes that mean nothing. The last has a unit per class, not `units`."""
    layers = [_as_built(layer) for layer in genome["layers"]]
    if not layers:
        return []
    return [*layers[:-1], {key: gene for key, gene in layers[-1].items() if key != "units"}]


def _as_built(layer: Record) -> Record:
    """A dense layer aggregates nothing, and its heads only multiply its width."""
    if layer.get("attention") != "none":
        return layer
    genes = {key: gene for key, gene in layer.items() if key not in MESSAGE_GENES}
    return {**genes, "units": layer["heads"] * layer["units"]}


def blocks(genome: Record) -> list[Block]:
    folded, first = [], 1
    for genes, equal_layers in groupby(effective_layers(genome)):
        folded.append(Block(first, len(list(equal_layers)), genes))
        first += folded[-1].repeats
    return folded


def global_genes(genome: Record) -> Record:
    """The genes that belong to no layer."""
    return {key: gene for key, gene in genome.items() if key != "layers"}


def in_use(genes: Record) -> Record:
    """Without the optional genes that are switched off."""
    return {
        key: gene for key, gene in genes.items() if gene not in (None, "none") and gene is not False
    }


def phrase(key: str, gene: object) -> str:
    return text.words(key) if gene is True else f"{text.words(key)} {text.value(gene)}"


def layer_lines(genome: Record) -> list[str]:
    """A line per run of equal layers, with the middle of a long list left out."""
    folded = blocks(genome)
    if len(folded) <= MAX_BLOCKS_IN_A_LINE:
        return [str(block) for block in folded] or [table_name(genome)]
    left_out = sum(block.repeats for block in folded[2:-1])
    return [str(folded[0]), str(folded[1]), f"… {left_out} more layers …", str(folded[-1])]


def table_name(genome: Record) -> str:
    return f"{genome.get('estimator', 'a model')} on graph features"


def global_line(genome: Record) -> str:
    return ", ".join(phrase(key, gene) for key, gene in in_use(global_genes(genome)).items())


def applies(genes: Record, key: str) -> bool:
    """Any other gene that is absent is at its default."""
    return key in genes or key not in MESSAGE_GENES
