"""Networks for whole graphs: the layers embed each node, and a head reads their pool."""

from dataclasses import dataclass

from egnas.core.errors import InputError
from egnas.core.genome import Genome

# These are about the nodes of one large graph.
POOLED_GENES = {
    **dict.fromkeys(("label_input", "structural", "positional"), False),
    **{"scaling": "none", "direction": "given", "consistency": 0.0, "class_weights": "metric"},
}
NO_GRAPHS = "the estimator 'pooled' needs whole graphs, as from --molecules or --graphs"


@dataclass(frozen=True)
class PooledNetwork(Genome):
    estimator = "pooled"

    # What the middle layers pass. "gin": a node's state with the edge's features. "directed": an
    # edge's state, which never turns back. "layers": what their own genes say, as for nodes.
    messages: str = "gin"
    virtual_node: bool = False
    # The width of the last layer, and of the head.
    embedding: int = 64
    pooling: str = "sum"
    # Whether the head reads the graph's features, as trees do.
    descriptors: bool = False
    # Graphs in a step.
    batch: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in POOLED_GENES.items():
            if getattr(self, name) != value:
                raise InputError(f"the estimator '{self.estimator}' has no gene '{name}'")
        if self.messages == "layers":
            if self.virtual_node:
                raise InputError("a virtual node needs the messages 'gin' or 'directed'")
            return
        kinds = [(each.attention, each.aggregation, each.heads, each.hops) for each in self.layers]
        dense, summing = ("none", "sum", 1, 0), ("const", "sum", 1, 0)
        if (
            kinds != [dense, *[summing] * max(len(kinds) - 2, 1), dense]
            or len({each.units for each in self.layers[:-1]}) > 1
            or any(each.self_weight for each in self.layers)
            or self.jumping
        ):
            raise InputError(
                f"the messages {self.messages!r} need plain 'const' sums of one width, between "
                "two dense layers"
            )

    def structure(self) -> tuple[object, ...]:
        return *super().structure(), *self._head

    def family(self) -> tuple[object, ...]:
        return self.messages, self.descriptors, *super().family()

    def layer_key(self, position: int) -> tuple[object, ...]:
        """The head's tensors go with the last layer's."""
        own = self._head if self.is_last(position) else (self.virtual_node and position > 1,)
        return *super().layer_key(position), self.messages, *own

    @property
    def _head(self) -> tuple[object, ...]:
        return self.embedding, self.pooling, self.descriptors


def with_pooling(genome: Genome) -> Genome:
    """A network for nodes gets the plain head."""
    if not genome.layers or isinstance(genome, PooledNetwork):
        return genome
    return PooledNetwork(**{**vars(genome), **POOLED_GENES}, messages="layers")
