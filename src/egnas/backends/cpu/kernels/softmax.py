"""The softmax over each receiver's edges, in place, a vector of heads at a time.

Per-head values have a row per edge or node, padded to whole vectors.
"""

import numpy as np

from egnas.backends.cpu.kernels.compiler import FEW_LANES, Indices, Matrix
from egnas.backends.cpu.kernels.functions import at_least, exp
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.vectors import filled, load, store


def padded(heads: int) -> int:
    return heads + -heads % FEW_LANES


@split("scores")
def softmax(starts: Indices, scores: Matrix, part: int, parts: int) -> None:
    for head in range(0, scores.shape[1], FEW_LANES):
        for receiver in rows_of(len(starts) - 1, part, parts):
            edges = range(starts[receiver], starts[receiver + 1])
            largest, summed = filled(-np.inf, FEW_LANES), filled(0, FEW_LANES)
            for edge in edges:
                largest = at_least(load(scores, (edge, head), FEW_LANES), largest)
            for edge in edges:
                share = exp(load(scores, (edge, head), FEW_LANES) - largest)
                store(scores, (edge, head), share)
                summed += share
            scale = 1.0 / summed
            for edge in edges:
                store(scores, (edge, head), load(scores, (edge, head), FEW_LANES) * scale)


@split("shares")
def softmax_backward(
    starts: Indices, shares: Matrix, gradient: Matrix, part: int, parts: int
) -> None:
    for head in range(0, shares.shape[1], FEW_LANES):
        for receiver in rows_of(len(starts) - 1, part, parts):
            edges = range(starts[receiver], starts[receiver + 1])
            expected = filled(0, FEW_LANES)
            for edge in edges:
                expected += load(shares, (edge, head), FEW_LANES) * load(
                    gradient, (edge, head), FEW_LANES
                )
            for edge in edges:
                surplus = load(gradient, (edge, head), FEW_LANES) - expected
                store(gradient, (edge, head), load(shares, (edge, head), FEW_LANES) * surplus)
