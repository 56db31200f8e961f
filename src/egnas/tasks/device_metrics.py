"""The metrics of classes in fixed shapes, each giving a float64 on the device."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def accuracy(true: Tensor, predicted: Tensor, _: Tensor) -> Tensor:
    # A GPU divides by a plain number through its inverse, which would give 0.8200000000000001.
    hits = (true == predicted).all(1).sum().double()
    return hits / hits.new_full((), len(true))


def balanced_accuracy(true: Tensor, predicted: Tensor, _: Tensor) -> Tensor:
    return _mean_ratio((true & predicted).sum(0), true.sum(0))


def macro_f1(true: Tensor, predicted: Tensor, _: Tensor) -> Tensor:
    return _mean_ratio(2 * (true & predicted).sum(0), true.sum(0) + predicted.sum(0))


def micro_f1(true: Tensor, predicted: Tensor, _: Tensor) -> Tensor:
    return _mean_ratio(2 * (true & predicted).sum(), true.sum() + predicted.sum())


def roc_auc(true: Tensor, _: Tensor, probabilities: Tensor) -> Tensor:
    """The share of pairs of a member and a non-member that are in order; ties count half."""
    import torch

    members, scores = true.T.contiguous(), probabilities.T.contiguous()
    others = scores.where(~members, math.inf).sort().values
    below = torch.searchsorted(others, scores) + torch.searchsorted(others, scores, right=True)
    pairs = members.sum(1) * (~members).sum(1)
    return _mean_ratio((below * members).sum(1), 2 * pairs).where(pairs.any(), 0.5)


def average_precision(true: Tensor, _: Tensor, probabilities: Tensor) -> Tensor:
    import torch

    members, scores = true.T.contiguous(), probabilities.T.contiguous()

    def at_least_as_high(among: Tensor) -> Tensor:
        return len(true) - torch.searchsorted(among.sort().values, scores)

    hits = at_least_as_high(scores.where(members, -math.inf)).double()
    precisions = hits / at_least_as_high(scores) * members
    return _mean_ratio(precisions.sum(1), members.sum(1) * ~members.all(1))


def _mean_ratio(hits: Tensor, totals: Tensor) -> Tensor:
    is_present = totals > 0
    return (hits.double() / totals).where(is_present, 0).sum() / is_present.sum().clamp(min=1)
