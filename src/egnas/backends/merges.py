"""How the last layer of a jumping network joins the earlier layers' outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from egnas.backends.cpu import links
from egnas.backends.cpu.bridge import starting_with, through_torch
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.operators import Shapes

if TYPE_CHECKING:
    from torch import Tensor

_DIRECTIONS = ("forward", "backward")


@dataclass(frozen=True)
class Merge:
    """`plain` takes the outputs and the layer. Without `kernels`, the fast path runs it too."""

    plain: Callable[[list[Tensor], Any], Tensor]
    shapes: Callable[[int], Shapes] = lambda _width: {}
    kernels: Callable[..., Value] | None = None

    def fast(self, tape: Tape, parts: list[Value], parameters: Mapping[str, Parameter]) -> Value:
        if self.kernels:
            return self.kernels(tape, *parts)

        def of_first_rows(*arguments: Any) -> Tensor:
            *tensors, own = arguments
            return self.plain([tensor[: len(tensors[-1])] for tensor in tensors], own)

        return through_torch(tape, of_first_rows, parts, starting_with("merge_", parameters))


def _stacked(parts: list[Tensor]) -> Tensor:
    import torch

    return torch.stack(parts)


def _side_by_side(parts: list[Tensor], _: Any = None) -> Tensor:
    import torch

    return torch.cat(parts, dim=1)


def _by_attention(parts: list[Tensor], p: Any) -> Tensor:
    stacked = _stacked(parts)
    return ((stacked @ p.merge_score).softmax(0) * stacked).sum(0)


def _by_lstm(parts: list[Tensor], p: Any) -> Tensor:
    """Attention, scored by an LSTM that reads a node's layers in both directions."""
    forward = _lstm(parts, p.merge_forward, p.merge_forward_bias)
    backward = _lstm(parts[::-1], p.merge_backward, p.merge_backward_bias)[::-1]
    states = _stacked([_side_by_side([*pair]) for pair in zip(forward, backward, strict=True)])
    return ((states @ p.merge_score).softmax(0) * _stacked(parts)).sum(0)


def _lstm(sequence: list[Tensor], weight: Tensor, bias: Tensor) -> list[Tensor]:
    hidden = cell = sequence[0].new_zeros(len(sequence[0]), len(bias) // 4)
    states = []
    for x in sequence:
        write, keep, content, read = (_side_by_side([x, hidden]) @ weight + bias).chunk(4, dim=1)
        cell = keep.sigmoid() * cell + write.sigmoid() * content.tanh()
        hidden = read.sigmoid() * cell.tanh()
        states.append(hidden)
    return states


def _lstm_shapes(width: int) -> Shapes:
    hidden = (width + 1) // 2
    shapes: Shapes = {"merge_score": (2 * hidden, 1)}
    for direction in _DIRECTIONS:
        shapes[f"merge_{direction}"] = (width + hidden, 4 * hidden)
        shapes[f"merge_{direction}_bias"] = (4 * hidden,)
    return shapes


MERGES = {
    "concat": Merge(_side_by_side, kernels=links.side_by_side),
    "sum": Merge(lambda parts, _: _stacked(parts).sum(0)),
    "mean": Merge(lambda parts, _: _stacked(parts).mean(0)),
    "max": Merge(lambda parts, _: _stacked(parts).amax(0)),
    "attention": Merge(_by_attention, lambda width: {"merge_score": (width, 1)}),
    "lstm": Merge(_by_lstm, _lstm_shapes),
}
