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
        candidates: Sequence[Sequence[str]] = (),
    ) -> None:
        """See `Job.candidates`."""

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

        *self._aggregators, self._merges = candidates or [*[[*AGGREGATORS]] * depth, genes.MERGES]
        self._keeps_depth = bool(candidates)
        self._input = Collected(first_values("weight", (features, SUPERNET_UNITS), random))
        self.weights = [self._input]
        self._layers = [
            [layer(at + 1, name) for name in own] for at, own in enumerate(self._aggregators)
        ]
        self._heads = [layer(depth + 1, merge=name) for name in self._merges]
        # Every layer has mixing weights of its own. A skip's two are to keep it and to drop it.
        self.aggregator_choices = [choice(len(each)) for each in self._aggregators]
        self.skip_choices = [choice(2) for _ in range(depth)]
        self.merge_choice = choice(len(self._merges))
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
        pairs = zip(self._aggregators, self.aggregator_choices, strict=True)
        skips = [bool(each.data.argmax() == 0) for each in self.skip_choices]
        # A later supernet needs each layer's winner, so none may be cut off.
        skips[-1] |= self._keeps_depth
        merge = self._merges[int(self.merge_choice.data.argmax())]
        return architecture([own[int(each.data.argmax())] for own, each in pairs], skips, merge)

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
