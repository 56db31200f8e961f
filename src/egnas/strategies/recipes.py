"""Known good networks, which `auto` starts from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from egnas.core.genome import Genome, Layer
from egnas.core.pair_genome import PairNetwork
from egnas.core.pooled_genome import PooledNetwork
from egnas.core.profile import Profile

# Below this share of labelled nodes, a network needs strong regularisation to learn at all.
FEW_LABELS = 0.15
# Above this homophily, averaging over neighbours helps more than it blurs.
ALIKE = 0.3
# A node with fewer feature values than this cannot spare any to dropout.
FEW_VALUES = 8
MANY_WORDS = 256
# Sums over more neighbours than this grow from layer to layer, unless they are normalised.
MANY_NEIGHBOURS = 6


class Recipe(NamedTuple):
    genome: Genome
    # Whether it tends to win on graphs like the one at hand.
    promising: bool
    # For those that are looked up. The forms of one network share its name.
    name: str = ""
    # Where it is promising, it is worth trying before far cheaper ones.
    strong: bool = False


def _layer(attention: str, units: int, dropout: float, **genes: Any) -> Layer:
    aggregation = "mean" if attention == "const" else "sum"
    return replace(Layer(attention, aggregation, "relu", 1, units, dropout), **genes)


def _last(attention: str, dropout: float, **genes: Any) -> Layer:
    return _layer(attention, 16, dropout, activation="linear", **genes)


def _residual_stack(
    depth: int, attention: str, units: int, noise: float, dropout: float
) -> tuple[Layer, ...]:
    middle = _layer(attention, units, dropout, residual="previous", norm="batch", self_weight=True)
    return _layer("none", units, noise), *[middle] * depth, _last("none", dropout)


def recipes(profile: Profile) -> Iterator[Recipe]:
    few, alike = profile.label_rate < FEW_LABELS, profile.homophily > ALIKE
    noise = _input_dropout(profile, few)
    drop, decay = (0.5, 5e-4) if few else (0.3, 1e-5)

    def genome(*layers: Layer) -> Genome:
        return Genome(layers, learning_rate=0.01, weight_decay=decay)

    mlp = genome(_layer("none", 64, noise), _last("none", drop))
    gcn = genome(_layer("gcn", 64, noise), _last("gcn", drop))
    sage = genome(
        _layer("const", 64, noise, self_weight=True), _last("const", drop, self_weight=True)
    )
    gat = genome(_layer("gat", 8, noise, heads=8, activation="elu"), _last("gat", drop))
    appnp = genome(_layer("none", 64, noise), _last("none", drop, hops=10, teleport=0.1))
    initial = _layer("gcn", 64, drop, residual="initial")
    gcnii = genome(_layer("none", 64, noise), *[initial] * 8, _last("none", drop))
    yield from (Recipe(mlp, not alike), Recipe(gcn, True), Recipe(appnp, alike, "APPNP"))
    yield from (Recipe(sage, not few), Recipe(gat, False), Recipe(gcnii, False, "GCNII"))
    yield from _for_few_labels(noise, alike) if few else _for_many_labels(noise, alike)
    # Only a trial can tell whether the nodes' own features say more than their positions.
    is_narrow = (profile.entries or profile.features) < FEW_VALUES
    yield from (Recipe(replace(each, positional=True), is_narrow) for each in (mlp, gcn))


def suits_networks(profile: Profile) -> bool:
    """On bags of words with few labels and alike neighbours, tables come far behind."""
    is_plain = not (profile.typed or profile.linked or profile.pooled)
    has_words = (profile.entries or 0) >= FEW_VALUES and profile.features > MANY_WORDS
    return is_plain and has_words and profile.label_rate < FEW_LABELS and profile.homophily > ALIKE


def typed_recipes() -> Iterator[Recipe]:
    """A dense layer reads each row, and the next gathers an example's rows."""
    for attention, aggregation in (("gat", "mlp"), ("const", "max")):
        middle = _layer(attention, 32, 0.1, aggregation=aggregation, self_weight=True)
        layers = _layer("none", 32, 0.0), middle, _last("none", 0.1)
        yield Recipe(Genome(layers, 0.01, 1e-3), True)


def pair_recipes(profile: Profile) -> Iterator[Recipe]:
    """Graph autoencoders, and the same with a head that reads the pair's features."""
    noise = 0.5 if profile.entries and profile.entries >= FEW_VALUES else 0.0
    linear = _layer("gcn", 64, noise, activation="linear"), _last("gcn", 0.2, self_weight=True)
    deep = _layer("gcn", 64, max(noise, 0.3), self_weight=True), _last("gcn", 0.2, self_weight=True)
    yield Recipe(PairNetwork(linear, 0.01, 1e-5, scaling="rows"), False)
    yield Recipe(PairNetwork(deep, 0.01, 1e-5, head="perceptron"), True)
    yield Recipe(PairNetwork(deep, 0.01, 2e-4, head="perceptron", pair_features=True), True)


def pooled_recipes(profile: Profile) -> Iterator[Recipe]:
    """On molecules a shallow network with a wide last layer learns most in a given time."""
    assert profile.pooled
    norm = "layer" if profile.pooled.messages > MANY_NEIGHBOURS * profile.pooled.nodes else "none"

    def recipe(depth: int, units: int, messages: str, **genes: Any) -> Recipe:
        middle = Layer("const", "sum", "relu", 1, units, 0.1, norm, "previous")
        last = _layer("none", 16, 0.2 if genes.get("descriptors") else 0.1, norm=norm)
        usual: Any = {"messages": messages, "embedding": 128, "pooling": "all", "batch": 64}
        layers = _layer("none", units, 0.0), *[middle] * depth, last
        return Recipe(PooledNetwork(layers, 5e-3, 0.0, **usual | genes), True)

    yield recipe(2, 64, "directed")
    yield recipe(2, 64, "directed", embedding=256, pooling="sum", descriptors=True)
    yield recipe(4, 64, "gin", virtual_node=True, descriptors=True)
    yield recipe(3, 128, "directed", embedding=256, pooling="sum")


def _input_dropout(profile: Profile, few_labels: bool) -> float:
    """Dropping a dense column loses far more than dropping one word of many."""
    if (profile.entries or profile.features) < FEW_VALUES:
        return 0.0
    if not few_labels:
        return 0.2
    return 0.1 if profile.entries is None else 0.5


def _grand(
    noise: float, units: int, hops: tuple[int, int], teleport: float, **genes: Any
) -> Genome:
    """Drop nodes, propagate before or after the hidden layer, and ask for consistency."""
    layers = (
        _layer("none", units, noise, hops=hops[0]),
        _last("none", 0.5, hops=hops[1], teleport=teleport),
    )
    usual = Genome(layers, 0.02, 5e-4, node_dropout=0.5, consistency=1.0, sharpening=0.3)
    return replace(usual, **genes)


def _for_few_labels(noise: float, alike: bool) -> Iterator[Recipe]:
    # Rows of length 1 make one weight decay suit features of any size.
    rows = {"scaling": "rows", "weight_decay": 4e-3}
    # Few labels were often picked class by class, so their shares may say little of the graph's.
    for genome, alignment, promising in (
        (_grand(noise, 16, (0, 6), 0.2, learning_rate=0.05), 0.15, alike),
        (_grand(noise, 32, (0, 10), 0.1, **rows), 0.0, alike),
        (_grand(noise, 32, (6, 0), 0.1, **rows), 0.5, alike),
        (_grand(noise, 32, (3, 0), 0.5, weight_decay=1e-3), 0.0, alike),
        (_grand(noise, 32, (10, 0), 0.5, sharpening=0.5), 0.15, False),
        (_grand(noise, 32, (4, 2), 0.5, **rows), 0.5, False),
    ):
        yield Recipe(replace(genome, alignment=alignment), promising, "GRAND", genome.reach > 3)
    yield Recipe(Genome(_residual_stack(2, "gcn", 64, noise, 0.5), 0.01, 5e-4), not alike)


def _for_many_labels(noise: float, alike: bool) -> Iterator[Recipe]:
    """Most of these read the training labels, as many a node has a labelled neighbour."""

    def genome(layers: tuple[Layer, ...], rate: float, decay: float, **genes: Any) -> Genome:
        return replace(Genome(layers, rate, decay, label_input=True), **genes)

    yield Recipe(genome(_residual_stack(2, "gcn", 64, noise, 0.5), 0.01, 2e-4), True, strong=True)
    by_mean = _residual_stack(2, "const", 64, noise, 0.3)
    yield Recipe(genome(by_mean, 0.01, 2e-4, structural=True), True, strong=True)
    deep = _residual_stack(8, "gcn", 32, noise, 0.1)
    yield Recipe(genome(deep, 0.02, 0.0), not alike, "deep GCN", strong=True)
    unaided = _residual_stack(4, "gcn", 32, noise, 0.3)
    yield Recipe(genome(unaided, 0.01, 1e-5, label_input=False), False)
    smooth = _layer("gcn", 64, 2.5 * noise), _layer("gcn", 64, 0.5), _last("none", 0.5)
    yield Recipe(genome(smooth, 0.01, 1e-3, scaling="rows", structural=True), not alike)
    far = _layer("none", 64, noise, hops=4, self_weight=True), _last("gcn", 0.3, self_weight=True)
    yield Recipe(genome(far, 0.01, 1e-5), alike)
    yield Recipe(_grand(noise, 32, (0, 4), 0.1, weight_decay=1e-5), False, "GRAND")
