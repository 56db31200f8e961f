"""Adam with L2 weight decay, as PyTorch defines it."""

from typing import Annotated, NamedTuple, Self

from egnas.backends.cpu.kernels.compiler import (
    LANES,
    Indices,
    PanelLanes,
    Panels,
    Row,
    inlined,
    kernel,
)
from egnas.backends.cpu.kernels.panels import ROWS_AHEAD, prefetch_next
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.products import weighted_rows
from egnas.backends.cpu.kernels.vectors import (
    Vector,
    load,
    load_first,
    prefetch,
    sqrt,
    store,
    store_first,
)

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8


class Step(NamedTuple):
    """The constants of one update, with both bias corrections folded in."""

    size: float
    epsilon: float
    weight_decay: float

    @classmethod
    def number(cls, step: int, learning_rate: float, weight_decay: float) -> Self:
        correction = (1 - SQUARE_DECAY**step) ** 0.5
        size = learning_rate * correction / (1 - MEAN_DECAY**step)
        return cls(size, EPSILON * correction, float(weight_decay))


type AdamStep = Annotated[Step, Step(0.0, 0.0, 0.0)]


@inlined
def _updated(
    weight: Vector, gradient: Vector, mean: Vector, square: Vector, step: Step
) -> tuple[Vector, Vector, Vector]:
    gradient = gradient + step.weight_decay * weight
    mean = MEAN_DECAY * mean + (1 - MEAN_DECAY) * gradient
    square = SQUARE_DECAY * square + (1 - SQUARE_DECAY) * gradient * gradient
    return weight - step.size * mean / (sqrt(square) + step.epsilon), mean, square


@kernel
def update(weight: Row, gradient: Row, means: Row, squares: Row, step: AdamStep, out: Row) -> None:
    for index in range(0, len(weight), LANES):
        left = len(weight) - index
        new, mean, square = _updated(
            load_first(weight, index, LANES, left),
            load_first(gradient, index, LANES, left),
            load_first(means, index, LANES, left),
            load_first(squares, index, LANES, left),
            step,
        )
        store_first(out, index, new, left)
        store_first(means, index, mean, left)
        store_first(squares, index, square, left)


@split("product_gradient")
def update_from_sparse(
    starts: Indices,
    rows: Indices,
    values: Row,
    product_gradient: Panels,
    weight: Panels,
    means: Panels,
    squares: Panels,
    step: AdamStep,
    lanes: PanelLanes,
    out: Panels,
    part: int,
    parts: int,
) -> None:
    """Update the weight of a `sparse_product`, given the sparse matrix by columns.

    This weight is most of a model, so its gradient goes from registers into the update.
    """
    for panel in range(len(weight)):
        for column in rows_of(weight.shape[1], part, parts):
            prefetch_next(product_gradient, panel, column, weight.shape[1], lanes)
            for state in (weight, means, squares, out):
                prefetch(state, (panel, column + ROWS_AHEAD, 0), lanes)
            entries = range(starts[column], starts[column + 1])
            gradient = weighted_rows(entries, rows, values, product_gradient, panel, lanes)
            at = (panel, column, 0)
            new, mean, square = _updated(
                load(weight, at, lanes),
                gradient,
                load(means, at, lanes),
                load(squares, at, lanes),
                step,
            )
            store(out, at, new)
            store(means, at, mean)
            store(squares, at, square)
