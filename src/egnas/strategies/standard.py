"""The standard GCN and GAT, trained again and again from new seeds."""

from egnas.core.genome import Genome, Layer
from egnas.strategies.random_search import RandomSearch
from egnas.strategies.settings import StrategySettings

SEEDS = 1000


def gcn(settings: StrategySettings) -> RandomSearch:
    hidden, last = (Layer("gcn", "sum", each, 1, 16, 0.5) for each in ("relu", "linear"))
    return _repeated(settings, hidden, last, learning_rate=0.01)


def gat(settings: StrategySettings) -> RandomSearch:
    hidden = Layer("gat", "sum", "elu", 8, 8, 0.6)
    last = Layer("gat", "sum", "linear", settings.output_heads, 8, 0.6)
    return _repeated(settings, hidden, last, learning_rate=0.005)


def _repeated(
    settings: StrategySettings, hidden: Layer, last: Layer, learning_rate: float
) -> RandomSearch:
    layers = (*[hidden] * ((settings.layers or 2) - 1), last)
    return RandomSearch(settings, only=Genome(layers, learning_rate, weight_decay=5e-4))
