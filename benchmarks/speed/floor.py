"""The least time that an exact float32 epoch could take on this machine.

It is the epoch's multiply-adds at the best matrix rate, plus Adam's memory traffic.
"""

import time
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from egnas.backends.operators import MLP_UNITS
from egnas.estimators.network.fields import receptive_field
from egnas.nn.shapes import count_parameters

# Adam reads and writes the weight and both of its running means.
ADAM_BYTES_PER_PARAMETER = 6 * 4


@dataclass(frozen=True)
class Machine:
    flops: float
    bytes_per_second: float

    @classmethod
    def measure(cls):
        square, long = np.ones((1024, 1024), np.float32), np.ones(1 << 22, np.float32)
        product = _best_seconds(lambda: square @ square)
        stream = _best_seconds(lambda: np.multiply(long, 1, out=long))
        return cls(2 * 1024**3 / product, 2 * long.nbytes / stream)

    def floor_seconds(self, genome, problem):
        forward, first_product = _multiply_adds(genome, problem, problem.train.nodes)
        # The backward pass is twice the forward one, but the features need no gradient.
        work = 3 * forward - first_product
        work += _multiply_adds(genome, problem, problem.validation.nodes)[0]
        parameters = count_parameters(genome, problem.graph.width, problem.task.outputs)
        return 2 * work / self.flops + ADAM_BYTES_PER_PARAMETER * parameters / self.bytes_per_second


def _multiply_adds(genome, problem, targets):
    """Those of a forward pass, and of its first product alone."""
    field = receptive_field(problem.graph, targets, len(genome.layers))
    features = problem.graph.features[field.blocks[0].node_ids]
    inputs = features.nnz if sparse.issparse(features) else features.size
    products, rest = [], 0
    for layer, block in zip(genome.layers, field.blocks, strict=True):
        units = problem.task.outputs if block is field.blocks[-1] else layer.units
        nodes, edges = len(block.node_ids), len(block.senders)
        scoring = {"const": 0, "gcn": 0, "cos": edges, "gene-linear": 2 * edges}
        mlp = 2 * MLP_UNITS * block.outputs if layer.aggregation == "mlp" else 0
        products.append(inputs * layer.heads * units)
        rest += (edges + scoring.get(layer.attention, 2 * nodes) + mlp) * layer.heads * units
        inputs = block.outputs * layer.heads * units
    return sum(products) + rest, products[0]


def _best_seconds(work):
    times = []
    for _ in range(20):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
