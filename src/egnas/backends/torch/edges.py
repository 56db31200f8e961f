"""Edges in plain PyTorch, and reductions over each receiver's edges."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Edges:
    nodes: int
    senders: Tensor
    receivers: Tensor
    weights: Tensor

    @classmethod
    def with_self_loops(cls, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Self:
        """Give every node exactly one self-loop, of weight 1 unless the caller gave it one."""
        senders, receivers = edge_index
        weights = x.new_ones(len(senders)) if edge_weight is None else edge_weight.to(x.dtype)
        is_loop, everyone = senders == receivers, torch.arange(len(x), device=x.device)
        loop_weights = x.new_ones(len(x)).index_put((senders[is_loop],), weights[is_loop])
        return cls(
            len(x),
            torch.cat([senders[~is_loop], everyone]),
            torch.cat([receivers[~is_loop], everyone]),
            torch.cat([weights[~is_loop], loop_weights]),
        )

    def facing(self, direction: str) -> Self:
        """An edge that runs both ways already takes the larger of its weights."""
        if direction == "given":
            return self
        if direction == "reversed":
            return replace(self, senders=self.receivers, receivers=self.senders)
        pairs = (
            self.senders * self.nodes + self.receivers,
            self.receivers * self.nodes + self.senders,
        )
        distinct, index = torch.cat(pairs).unique(return_inverse=True)
        weights = self.weights.new_zeros(len(distinct))
        weights = weights.scatter_reduce(0, index, self.weights.repeat(2), "amax")
        return type(self)(self.nodes, distinct // self.nodes, distinct % self.nodes, weights)

    def propagate(self, z: Tensor, shares: list[float]) -> Tensor:
        """The sum of `z` after 0, 1, … hops along `gcn` weights, each times its share."""
        weights, out = self.gcn_weights(), shares[0] * z
        for share in shares[1:]:
            z = self.sum(weights * z[self.senders])
            out = out + share * z
        return out

    def sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.nodes, *values.shape[1:]).index_add(0, self.receivers, values)

    def mean(self, values: Tensor) -> Tensor:
        counts = self.sum(torch.ones_like(self.weights))
        return self.sum(values) / counts.view(-1, *[1] * (values.dim() - 1))

    def max(self, values: Tensor) -> Tensor:
        index = self.receivers.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
        lowest = values.new_full((self.nodes, *values.shape[1:]), -torch.inf)
        return lowest.scatter_reduce(0, index, values, "amax")

    def softmax(self, scores: Tensor) -> Tensor:
        shares = (scores - self.max(scores.detach())[self.receivers]).exp()
        return shares / self.sum(shares)[self.receivers]

    def gcn_weights(self) -> Tensor:
        scale = self.sum(self.weights).rsqrt()
        return (self.weights * scale[self.senders] * scale[self.receivers])[:, None]

    def relative_weights(self) -> Tensor:
        return (self.weights / self.mean(self.weights)[self.receivers])[:, None]
