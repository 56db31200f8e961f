"""Where the authors' published code differs from their paper, as switches for `runs.py`."""

from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache, partial
from unittest.mock import patch

import numpy as np

from egnas.backends.cpu import aggregation, attention, dense, ops
from egnas.backends.cpu.kernels import softmax
from egnas.backends.cpu.projection import as_heads, as_matrix
from egnas.backends.cpu.tape import Value
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.estimators.network import cpu, epochs
from egnas.estimators.network.fields import starting_with
from egnas.strategies import operators
from egnas.strategies.evolution import Evolution

SWITCHES = {
    "parents-activation": "An inherited layer keeps its parent's activation and dropout.",
    "shared-genes": "Mutating a child rewrites its parent's genes.",
    "last-weights": "A child inherits the last epoch's weights, not the best's.",
    "sender-softmax": "Attention's softmax runs over a sender's edges.",
    "affine-maps": "`mean`, `max` and `mlp` pass each message through two affine maps.",
}
# The width between the two affine maps.
BETWEEN = 128


@contextmanager
def switched(names, last, on_cpu=True):
    """Patch the engine. With `last-weights`, `last` gets each job's final weights by its id."""
    patches = {
        "last-weights": [_keeping(last)],
        "sender-softmax": [
            patch.object(attention, "_normalised", _normalised_by_sender),
            # It reads all of a sender's edges, so no pass is pruned.
            patch.object(cpu, "targets_of", _every_node),
        ],
        "affine-maps": [
            patch.dict(AGGREGATIONS, {name: _affine(name) for name in ("mean", "max", "mlp")}),
            patch.object(ops, "_passes_first", lambda *_: False),
        ],
    }
    chosen = [each for name in names for each in patches.get(name, ())]
    with ExitStack() as stack:
        for each in chosen if on_cpu else (*chosen, *_on_a_gpu(names, last)):
            stack.enter_context(each)
        yield


def plain_sender_softmax():
    """The patch for the plain model, which `sender-softmax`'s kernels must match."""
    from egnas.backends.torch.edges import Edges

    def by_sender(edges, scores, softmax=Edges.softmax):
        return softmax(replace(edges, receivers=edges.senders), scores)

    return patch.object(Edges, "softmax", by_sender)


def with_parents_activation(job, trained):
    """An inherited layer keeps its donor's activation and dropout. `trained` has genomes by id."""
    layers = list(job.genome.layers)
    for at, donor in enumerate(job.donors):
        if donor is not None:
            theirs = trained[donor].layers[at]
            layers[at] = replace(layers[at], activation=theirs.activation, dropout=theirs.dropout)
    return replace(job, genome=replace(job.genome, layers=tuple(layers)))


class SharedGenes(Evolution):
    """A child shares with its parent the genes that were not cut, so a mutation changes both."""

    def _offspring(self):
        settings, space, random = self._settings, self._space, self._random
        drawn = operators.roulette(self.population, settings.parent_count, random)
        for pair in operators.distinct_pairs(drawn, settings.pair_count, random):
            places = {member.id: at for at, member in enumerate(self.population)}
            parents = [self.population[places[each.id]] for each in pair]
            halves = space.structure_loci, space.hyperparameter_loci
            cut, shared = halves if random.random() < 0.5 else halves[::-1]
            children = operators.one_point_crossover(
                [e.job.genome for e in parents], cut, space, random
            )
            for parent, (genome, givers) in zip(parents, children, strict=True):
                if random.random() < settings.mutation:
                    genome, theirs = (
                        operators.combined_mutation(genome, space, random),
                        parent.job.genome,
                    )
                    for locus in shared:
                        theirs = locus.write(theirs, locus.read(genome))
                    self.population[places[parent.id]] = replace(
                        parent, job=replace(parent.job, genome=theirs)
                    )
                donors = self._sharing.donors(genome, parents, givers)
                yield self._job(genome, tuple(each.id for each in parents), donors)


def _keeping(last):
    fit_epochs = epochs.fit_epochs

    def fit(learners, problem, job, *rest):
        fitted = deepcopy(fit_epochs(learners, problem, job, *rest))
        learners[0].keep()
        last[job.id] = learners[0].kept()
        return fitted

    return patch.object(epochs, "fit_epochs", fit)


def _on_a_gpu(names, last):
    """The fused kernels lack the authors' layer, so a GPU runs its plain definition."""
    from egnas.estimators.network.gpu import backend

    class Learner(backend.GpuLearner):
        def __init__(self, problem, job, *rest):
            super().__init__(problem, job, *rest)
            self.id, self.validated = job.id, len(problem.validation.nodes)

        def validation_logits(self):
            return super().validation_logits()[: self.validated]

        def kept(self):
            if "last-weights" in names:
                tensors = self.parameters.tensors.items()
                last[self.id] = {name: each.detach().cpu().numpy() for name, each in tensors}
            return super().kept()

    yield patch.object(backend, "GpuLearner", Learner)
    if "sender-softmax" in names:
        scored = {name: replace(e, gpu=None) for name, e in ATTENTIONS.items() if e.is_normalised}
        yield patch.dict(ATTENTIONS, scored)
        yield plain_sender_softmax()
        yield patch.object(backend, "targets_of", _every_node)


def _every_node(problem, *_):
    return [starting_with(problem.graph, e.nodes) for e in (problem.train, problem.validation)]


@lru_cache(8)
def _by_sender(block):
    """The edges in order of their senders, the way back, and where each sender's begin."""
    order = np.argsort(block.senders, kind="stable")
    starts = np.append(0, np.bincount(block.senders).cumsum()).astype(np.uint32)
    return order, order.argsort(), starts


def _normalised_by_sender(tape, block, scores):
    order, back, starts = _by_sender(block)
    turned = scores.data.take(order, axis=0)
    softmax.softmax(starts, turned)
    shares = Value(turned.take(back, axis=0))

    def backward():
        gradient = shares.gradient.take(order, axis=0)
        softmax.softmax_backward(starts, turned, gradient)
        scores.receive(gradient.take(back, axis=0))

    tape.on_backward(backward)
    return shares


def _affine(name):
    """Two affine maps are one, which can be taken once for a node instead of for each edge."""

    def shapes(heads, units):
        maps = {"first": (units, BETWEEN), "second": (BETWEEN, units)}
        return maps | {"first_bias": (BETWEEN,), "second_bias": (units,)}

    def plain(edges, messages, layer):
        hidden = messages @ layer.first + layer.first_bias
        reduce = edges.sum if name == "mlp" else getattr(edges, name)
        return reduce(hidden @ layer.second + layer.second_bias)

    def fast(tape, block, z, weights, own):
        mapped, counts = partial(_mapped, tape, own), np.ones(block.outputs, np.float32)
        if name == "max":
            z = as_heads(tape, mapped(as_matrix(tape, z)), z.heads)
            return _shifted(tape, own, aggregation.by_max(tape, block, z, weights, own), counts)
        reduce = aggregation.by_mean
        if name == "mlp":
            reduce, counts = aggregation.by_sum, np.diff(block.starts).astype(np.float32)
        return _shifted(tape, own, mapped(reduce(tape, block, z, weights, own)), counts)

    return replace(AGGREGATIONS[name], plain=plain, fast=fast, shapes=shapes, gpu=None)


def _mapped(tape, own, x):
    """Each head times both weights."""
    first, second, width = own["first"], own["second"], x.data.shape[1]
    rows, both = dense.reshape(tape, x, len(first.data)), first.data @ second.data
    out = Value(np.matmul(rows.data, both, out=tape.pool.empty(*rows.data.shape)))

    def backward():
        gradient = rows.data.T @ out.gradient
        tape.learn(first, gradient @ second.data.T)
        tape.learn(second, first.data.T @ gradient)
        rows.receive(np.matmul(out.gradient, both.T, out=tape.pool.empty(*rows.data.shape)))

    tape.on_backward(backward)
    return dense.reshape(tape, out, width)


def _shifted(tape, own, x, counts):
    """Add to each head what the two biases make of a zero message, `counts` times."""
    first, second, weight = own["first_bias"], own["second_bias"], own["second"]
    shift = first.data @ weight.data + second.data
    x.data += np.outer(counts, np.tile(shift, x.data.shape[1] // len(shift)))
    out = Value(x.data)

    def backward():
        gradient = (counts @ out.gradient).reshape(-1, len(shift)).sum(axis=0)
        tape.learn(second, gradient)
        tape.learn(first, weight.data @ gradient)
        tape.learn(weight, np.outer(first.data, gradient))
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out
