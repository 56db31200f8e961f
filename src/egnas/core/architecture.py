"""SANE's space: an input map, layers that each choose an aggregator, and a merge of some."""

from collections.abc import Sequence
from dataclasses import replace

from egnas.core.genome import Genome, Layer

HEADS = 8
SUPERNET_UNITS = 32


def _layer(attention: str, aggregation: str = "sum", heads: int = 1, own: bool = False) -> Layer:
    units = SUPERNET_UNITS // heads
    return Layer(attention, aggregation, "elu", heads, units, dropout=0.5, self_weight=own)


AGGREGATORS = {
    "sage-mean": _layer("const", "mean", own=True),
    "sage-sum": _layer("const", own=True),
    "gcn": _layer("gcn"),
    "gin": _layer("const", "mlp"),
    **{
        name: _layer(name, heads=HEADS)
        for name in ("gat", "sym-gat", "cos", "linear", "gene-linear")
    },
}


def architecture(aggregators: Sequence[str], skips: Sequence[bool], merge: str) -> Genome:
    """Layers after the last skip feed nothing, and are left off. With no skip, the last has one."""
    depth = max((at + 1 for at, skip in enumerate(skips) if skip), default=len(skips))
    layers = [
        replace(AGGREGATORS[name], left_out=not skip and at < depth)
        for at, (name, skip) in enumerate(zip(aggregators[:depth], skips, strict=False), start=1)
    ]
    dense = replace(_layer("none"), activation="linear")
    first = replace(dense, dropout=0.0, left_out=True)
    return Genome((first, *layers, dense), 0.005, 5e-4, jumping=True, merge=merge)


def tuned(
    genome: Genome, width: int, activation: str, dropout: float, rate: float, decay: float
) -> Genome:
    first, *middle, last = (
        replace(layer, units=width // layer.heads, dropout=dropout) for layer in genome.layers
    )
    layers = first, *(replace(layer, activation=activation) for layer in middle), last
    return replace(genome, layers=layers, learning_rate=rate, weight_decay=decay)
