"""Known good networks, which `auto` starts from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from egnas.core.genome import Genome, Layer
from egnas.core.profile import Profile

# Below this share of labelled nodes, a network needs strong regularisation to learn at all.
FEW_LABELS = 0.15
# Above this homophily, averaging over neighbours helps more than it blurs.
ALIKE = 0.3


class Recipe(NamedTuple):
    genome: Genome
    # Whether it tends to win on graphs like the one at hand.
    promising: bool


def _layer(attention: str, units: int, dropout: float, **genes: Any) -> Layer:
    aggregation = "mean" if attention == "const" else "sum"
    return replace(Layer(attention, aggregation, "relu", 1, units, dropout), **genes)


def _last(attention: str, dropout: float, **genes: Any) -> Layer:
    return _layer(attention, 16, dropout, activation="linear", **genes)


def recipes(profile: Profile) -> Iterator[Recipe]:
    few, alike = profile.label_rate < FEW_LABELS, profile.homophily > ALIKE
    # Dropping one of a few dense columns loses far more than dropping one word of many.
    noise = (0.5 if few else 0.2) if profile.entries is not None else (0.1 if few else 0.0)
    drop, decay = (0.5, 5e-4) if few else (0.3, 1e-5)

    def genome(*layers: Layer, **genes: Any) -> Genome:
        return replace(Genome(layers, learning_rate=0.01, weight_decay=decay), **genes)

    def deep(depth: int, attention: str, units: int, **genes: Any) -> tuple[Layer, ...]:
        middle = _layer(attention, units, 0.5 if few else 0.1, residual="previous", **genes)
        return _layer("none", units, noise), *[middle] * depth, _last("none", middle.dropout)

    mlp = genome(_layer("none", 64, noise), _last("none", drop))
    gcn = genome(_layer("gcn", 64, noise), _last("gcn", drop))
    sage = genome(
        _layer("const", 64, noise, self_weight=True), _last("const", drop, self_weight=True)
    )
    gat = genome(_layer("gat", 8, noise, heads=8, activation="elu"), _last("gat", drop))
    appnp = genome(_layer("none", 64, noise), _last("none", drop, hops=10, teleport=0.1))
    initial = _layer("gcn", 64, drop, residual="initial")
    gcnii = genome(_layer("none", 64, noise), *[initial] * 8, _last("none", drop))
    yield from (Recipe(each, promising=True) for each in (mlp, gcn, appnp))
    yield from (Recipe(sage, not few), Recipe(gat, False), Recipe(gcnii, False))

    # GRAND: drop nodes, propagate, and ask for consistent predictions on unlabelled nodes.
    grand = {"node_dropout": 0.5 if profile.entries is not None else 0.3, "consistency": 1.0}
    for hops, rate, sharpening in ((8, 0.01, 0.5), (4, 0.02, 0.3)):
        early = _layer("none", 32, noise, hops=hops), _last("none", drop)
        late = _layer("none", 32, noise), _last("none", drop, hops=hops, teleport=0.1)
        for pair in (early, late):
            if few or (pair is late and hops == 4):
                each = genome(*pair, **grand, learning_rate=rate, sharpening=sharpening)
                yield Recipe(each, few and alike)

    for depth, units in ((2, 64),) if few else ((2, 64), (4, 32), (8, 32)):
        layers = deep(depth, "gcn", units, norm="batch", self_weight=True)
        yield Recipe(genome(*layers), not few and (depth == 2 or not alike))
    if few:
        return
    layers = deep(4, "const", 32, norm="layer", self_weight=True)
    yield Recipe(genome(*layers, structural=True), not alike)
    smooth = _layer("gcn", 64, 0.2)
    yield Recipe(genome(*[smooth] * 4, _last("none", 0.2), structural=True), not alike)
    labelled = (
        _layer("none", 64, noise, hops=4, self_weight=True),
        _last("gcn", drop, self_weight=True),
    )
    yield Recipe(genome(*labelled, label_input=True), alike)
