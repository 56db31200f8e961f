"""Networks for links: the layers embed each node, and a head scores two embeddings."""

from dataclasses import dataclass, replace

from egnas.core.errors import InputError
from egnas.core.genome import Genome

# These are about the labels of nodes.
PAIR_GENES = {"label_input": False, "consistency": 0.0, "class_weights": "metric"}
NO_PAIRS = "the estimator 'pairs' needs --task links"


@dataclass(frozen=True)
class PairNetwork(Genome):
    estimator = "pairs"

    # The width of the last layer.
    embedding: int = 64
    # "dot": a weighted dot product. "perceptron": that, and a hidden layer on its terms.
    head: str = "dot"
    # Whether a hidden layer reads the pair's features, as trees do.
    pair_features: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in PAIR_GENES.items():
            if getattr(self, name) != value:
                raise InputError(f"the estimator '{self.estimator}' has no gene '{name}'")

    def structure(self) -> tuple[object, ...]:
        return *super().structure(), self.embedding, self.head, self.pair_features

    def family(self) -> tuple[object, ...]:
        return self.head, self.pair_features, *super().family()

    def layer_key(self, position: int) -> tuple[object, ...]:
        """The head's tensors go with the last layer's."""
        head = self.embedding, self.head, self.pair_features
        return *super().layer_key(position), *(head if self.is_last(position) else ())


def with_pair_head(genome: Genome, is_featureless: bool) -> Genome:
    """A network for nodes gets the plain head. Nodes without features go by their positions."""
    if not genome.layers:
        return genome
    if not isinstance(genome, PairNetwork):
        genome = PairNetwork(**{**vars(genome), **PAIR_GENES})
    return replace(genome, positional=True, scaling="none") if is_featureless else genome
