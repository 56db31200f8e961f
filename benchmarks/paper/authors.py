"""Where the authors' published code differs from their paper, as switches for `runs.py`.

Each changes this process for good, so a run needs a process of its own.
"""

from copy import deepcopy
from dataclasses import replace

import egnas
from egnas.backends.cpu.bridge import through_torch
from egnas.backends.cpu.projection import as_matrix
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.core.genome import Genome
from egnas.estimators.network import cpu, epochs
from egnas.estimators.network.fields import starting_with
from egnas.strategies import operators
from egnas.strategies.evolution import Evolution

SWITCHES = ("parents-activation", "shared-genes", "last-weights", "sender-softmax", "affine-maps")
# The width between the two affine maps.
BETWEEN = 128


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


def keep_last_weights(last):
    """After each training, `last` holds the weights of its last epoch by the job's id."""
    fit_epochs = epochs.fit_epochs

    def fit(learners, problem, job, *rest):
        fitted = deepcopy(fit_epochs(learners, problem, job, *rest))
        learners[0].keep()
        last[job.id] = learners[0].kept()
        return fitted

    epochs.fit_epochs = fit


def use_sender_softmax():
    """It reads all of a sender's edges, so no pass is pruned. Scores run in PyTorch."""
    import torch

    from egnas.backends.plugins import _edges
    from egnas.backends.torch.edges import Edges

    class BySender(Edges):
        def softmax(self, scores):
            turned = Edges(self.nodes, self.receivers, self.senders, torch.ones(len(scores)))
            return turned.softmax(scores)

    def replaced(attention):
        def fast(tape, block, z, parameters):
            def weights(flat, layer):
                edges = _edges(block)
                edges = BySender(edges.nodes, edges.senders, edges.receivers, edges.weights)
                return attention.plain(edges, flat.unflatten(1, (z.heads, -1)), layer)

            own = {name: parameters[name] for name in attention.shapes(1, 1)}
            return through_torch(tape, weights, [as_matrix(tape, z)], own)

        return replace(attention, fast=fast)

    for name in ("gat", "sym-gat", "cos", "linear", "gene-linear"):
        ATTENTIONS[name] = replaced(ATTENTIONS[name])
    Genome.trains_on_every_node, Genome.head_groups = True, lambda _: []
    cpu.targets_of = lambda problem, *_: (starting_with(problem.graph, problem.train.nodes),) * 2


def use_affine_maps():
    """Under `mean`, `max` and `mlp`, each message passes two affine maps. They run in PyTorch."""

    def shapes(heads, units):
        maps = {"first": (units, BETWEEN), "second": (BETWEEN, units)}
        return maps | {"first_bias": (BETWEEN,), "second_bias": (units,)}

    for name, reduction in {"mean": "mean", "max": "max", "mlp": "sum"}.items():

        def reduce(edges, messages, own, reduction=reduction):
            hidden = messages @ own.first + own.first_bias
            return getattr(edges, reduction)(hidden @ own.second + own.second_bias)

        egnas.add_aggregation(f"affine-{name}", reduce, shapes)
        AGGREGATIONS[name] = AGGREGATIONS[f"affine-{name}"]
    Genome.head_groups = lambda _: []
