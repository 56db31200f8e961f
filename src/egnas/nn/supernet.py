"""SANE's supernet: at each choice, a softmax mix of all that could be chosen."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from egnas.backends.cpu.inputs import ReceptiveField, SparseFeatures
from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.ops import CpuOps
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.ops import BuiltLayer
from egnas.core import genes
from egnas.core.architecture import AGGREGATORS, SUPERNET_UNITS, architecture
from egnas.core.genome import Genome
from egnas.core.job import layer_part
from egnas.nn.forward import finish, project
from egnas.nn.shapes import first_values, parameter_shapes


class Collected(Parameter):
    """It only keeps its gradient, as the supernet has optimisers of its own."""

    gradient: np.ndarray

    def update(self, gradients: list[np.ndarray], step: Step) -> None:
        self.gradient = reduce(np.add, gradients).reshape(self.data.shape).copy()


class Supernet:
    def __init__(
        self,
        depth: int,
        features: int,
        classes: int,
        random: np.random.Generator,
        aggregators: Sequence[str] = tuple(AGGREGATORS),
    ) -> None:
        def layer(
            position: int, aggregator: str = "gcn", merge: str = "concat"
        ) -> tuple[Genome, BuiltLayer]:
            genome = architecture([aggregator] * depth, [True] * depth, merge)
            shapes = layer_part(parameter_shapes(genome, features, classes), position)
            own = {name: Collected(first_values(name, shapes[name], random)) for name in shapes}
            self.weights += own.values()
            return genome, BuiltLayer(genome.layers[position], position, own)

        def choice(options: int) -> Collected:
            return Collected(1e-3 * random.standard_normal(options, np.float32))

        self._aggregators = aggregators
        self._input = Collected(first_values("weight", (features, SUPERNET_UNITS), random))
        self.weights = [self._input]
        self._layers = [[layer(at + 1, name) for name in aggregators] for at in range(depth)]
        self._heads = [layer(depth + 1, merge=name) for name in genes.MERGES]
        # Every layer has mixing weights of its own. A skip's two are to keep it and to drop it.
        self.aggregator_choices = [choice(len(aggregators)) for _ in range(depth)]
        self.skip_choices = [choice(2) for _ in range(depth)]
        self.merge_choice = choice(len(genes.MERGES))
        self.choices = [*self.aggregator_choices, *self.skip_choices, self.merge_choice]

    def forward(self, tape: Tape, field: ReceptiveField) -> Value:
        x = self._mapped(tape, field)
        skipped = [x]
        for at, block in enumerate(field.blocks):
            outputs = [
                _run(CpuOps(tape, field, blocks=iter([block])), *each, [x])
                for each in self._layers[at]
            ]
            x = _mixed(tape, outputs, self.aggregator_choices[at])
            skipped.append(_mixed(tape, [x], self.skip_choices[at]))
        logits = [_run(CpuOps(tape, field), *each, skipped) for each in self._heads]
        return _mixed(tape, logits, self.merge_choice)

    def chosen(self) -> Genome:
        return architecture(
            [self._aggregators[int(each.data.argmax())] for each in self.aggregator_choices],
            [bool(each.data.argmax() == 0) for each in self.skip_choices],
            genes.MERGES[self.merge_choice.data.argmax()],
        )

    def _mapped(self, tape: Tape, field: ReceptiveField) -> Value:
        x = field.features.matrix if isinstance(field.features, SparseFeatures) else field.features
        out = Value(np.ascontiguousarray(x @ self._input.data))
        tape.on_backward(lambda: tape.learn(self._input, x.T @ out.gradient))
        return out


def _run(ops: CpuOps, genome: Genome, layer: BuiltLayer, outputs: list[Value]) -> Value:
    return finish(ops, genome, layer, project(ops, genome, layer, outputs), outputs)


def _mixed(tape: Tape, options: list[Value], choice: Collected) -> Value:
    """Any further options that `choice` has stand for zeros."""
    shares = np.exp(choice.data - choice.data.max())
    shares /= shares.sum()
    out = Value(np.tensordot(shares[: len(options)], [each.data for each in options], 1))

    def backward() -> None:
        worth = np.zeros_like(shares)
        for at, option in enumerate(options):
            worth[at] = np.vdot(out.gradient, option.data)
            option.receive(shares[at] * out.gradient)
        tape.learn(choice, shares * (worth - shares @ worth))

    tape.on_backward(backward)
    return out
