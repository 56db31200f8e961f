"""Jobs that take every branch of an epoch, with few kernel programs."""

from dataclasses import replace

import numpy as np
from engine_cases import genome, layer

from egnas.core.job import Job

DENSE = layer("none", heads=1, dropout=0.2)
PERCEPTRON = genome(DENSE, replace(DENSE, activation="linear"), learning_rate=0.05)
SELF_TAUGHT = replace(PERCEPTRON, consistency=1.5, label_input=True, node_dropout=0.1)
EVERYTHING = replace(
    SELF_TAUGHT,
    layers=(
        replace(layer("gene-linear", "max", "elu", 1, 4, 0.2), norm="batch", self_weight=True),
        replace(layer("gcn", "mlp", "softplus", 1, 4, 0.2), residual="initial", hops=1),
        replace(DENSE, norm="layer"),
    ),
    jumping=True,
    merge="lstm",
)


def job(candidate=PERCEPTRON, epochs=12, id=0, **options):
    return Job(id, candidate, epochs, **options)


def assert_identical(first, second):
    (result, weights), (other_result, other_weights) = first, second
    assert replace(result, seconds=0) == replace(other_result, seconds=0)
    np.testing.assert_equal(weights, other_weights)
