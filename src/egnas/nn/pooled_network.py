"""A network for whole graphs on the CPU kernels, and its tensors and work without computing it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from egnas.backends import muon
from egnas.backends.count import CountOps
from egnas.backends.cpu.inputs import ReceptiveField
from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.kernels.denormals import FlushedDenormals
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.pooled_ops import CpuPooledOps
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.pooled_ops import CountPooledOps
from egnas.core.collection import Collection, Sizes
from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.pooled_genome import PooledNetwork
from egnas.core.profile import Reach
from egnas.nn.cpu_network import CpuNetwork
from egnas.nn.forward import built_layers, forward
from egnas.nn.pooled import embed_nodes, head, muon_names


class _ByMuon(Parameter):
    rate = 0.0

    def update(self, gradients: list[Any], step: Step) -> None:
        (current, new), (gradient,) = self.advance(), gradients
        direction = muon.direction(gradient + step.weight_decay * current, self.means)
        np.subtract(current, self.rate * direction, out=new)


class CpuPooled:
    def __init__(
        self,
        genome: PooledNetwork,
        weights: Weights,
        field_of: Callable[[Collection, int], ReceptiveField],
    ) -> None:
        """`field_of` lays a batch out for so many hops of the layers that nodes have."""
        self._network, self._genome = CpuNetwork(genome, weights, sparse_input=False), genome
        self._by_muon = {name: _ByMuon(weights[name]) for name in muon_names(genome, weights)}
        self._network.parameters |= self._by_muon
        self._layers = built_layers(genome, self._network.parameters)
        self._field_of, self._pool, self._steps = field_of, Pool(), 0

    def logits(self, batch: Collection, descriptors: Floats) -> Floats:
        with FlushedDenormals():
            return self._forward(Tape(self._pool), batch, descriptors).data.copy()

    def learn(
        self,
        batch: Collection,
        descriptors: Floats,
        gradient_of: Callable[[Floats], Floats],
        noise: Noise,
        rate: float,
    ) -> None:
        self._steps += 1
        for each in self._by_muon.values():
            each.rate = rate
        tape = Tape(self._pool, Step.number(self._steps, rate, self._genome.weight_decay), noise)
        with FlushedDenormals():
            logits = self._forward(tape, batch, descriptors)
            tape.backward(logits, gradient_of(logits.data))

    def weights(self) -> Weights:
        """They change with the next step."""
        return {name: each.data for name, each in self._network.parameters.items()}

    def _forward(self, tape: Tape, batch: Collection, descriptors: Floats) -> Value:
        genome, ops = self._genome, CpuPooledOps(tape, batch, descriptors)
        if genome.messages == "layers":
            nodes = self._network.forward(tape, self._field_of(batch, genome.reach))
        else:
            nodes = embed_nodes(ops, genome, self._layers)
        return head(ops, genome, self._layers[-1], nodes, 0)


@lru_cache(256)
def counted(
    genome: PooledNetwork, sizes: Sizes, descriptors: int, outputs: int, graphs: int = 1
) -> CountPooledOps:
    """One pass over a batch of so many graphs."""
    ops, layers = CountPooledOps(sizes, descriptors, graphs), built_layers(genome, {})
    if genome.messages == "layers":
        reach = Reach(*np.ceil(graphs * np.cumsum(sizes[:2])).astype(int).tolist())
        own = CountOps(genome, (sizes.features, 0, genome.embedding), None, (reach,))
        nodes = reach.nodes, forward(own, genome, layers)
        ops.shapes, ops.work, ops.floats = own.shapes, own.work, sum(own.floats)
    else:
        nodes = embed_nodes(ops, genome, layers)
    head(ops, genome, layers[-1], nodes, outputs)
    return ops
