"""What a back end supplies for one pass through a network. `egnas.nn.forward` calls it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from egnas.core.genome import Layer

# Whatever a back end takes for the values of some nodes. Earlier ones may have more rows.
Values = Any


class BuiltLayer(NamedTuple):
    genes: Layer
    position: int
    # Its tensors by their short names, as the back end holds them.
    parameters: Mapping[str, Any]

    @property
    def place(self) -> str:
        """What its dropout masks and its tensors are named after."""
        return f"layers.{self.position}"


class Ops(Protocol):
    def features(self, layer: BuiltLayer, node_dropout: float) -> Values:
        """The input, after the first layer's dropout. Only `product` has to take it."""

    def labels(self) -> Values:
        """The known labels."""

    def merge(self, layer: BuiltLayer, kind: str, parts: list[Values]) -> Values: ...

    def dropout(self, layer: BuiltLayer, x: Values) -> Values: ...

    def product(self, layer: BuiltLayer, x: Values, weight: str) -> Values: ...

    def add(
        self,
        layer: BuiltLayer,
        x: Values,
        earlier: Values,
        shares: tuple[float, float] = (1.0, 1.0),
        in_place: bool = False,
    ) -> Values:
        """With `in_place`, nothing else reads `x`."""

    def messages(self, layer: BuiltLayer, x: Values) -> Values:
        """One hop: attention, dropout of edges, and aggregation."""

    def hops(self, layer: BuiltLayer, x: Values) -> Values:
        """The layer's hops without parameters."""

    def average_heads(self, layer: BuiltLayer, x: Values) -> Values: ...

    def activate(self, layer: BuiltLayer, x: Values) -> Values:
        """Norm, bias and activation."""
