"""CPU time of an epoch of a graph autoencoder on one thread, beside the same model in PyG.

An epoch hides some edges, learns from them and from twice as many new non-edges, and validates.
Both sides take turns at graphs that were built before, and choose the epoch by the loss.
"""

import math
import warnings

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GCNConv
from torch_geometric.utils import negative_sampling

from benchmarks.peers.sparse_pyg import SparseNetwork
from benchmarks.speed.timing import (
    PLANETOID,
    baseline_clock,
    egnas_clock,
    least_readings,
    one_thread,
    timing_parser,
)
from egnas.core.genome import Layer
from egnas.core.job import Job
from egnas.core.pair_genome import PairNetwork
from egnas.core.pairs import GROUPS, RANDOM_DRAWS
from egnas.data import DataOptions, load
from egnas.data.links.loading import with_pair_features
from egnas.estimators import Trainer
from egnas.estimators.network.pair_batches import STEP_GROUPS

GENOME = PairNetwork(
    tuple(Layer("gcn", "sum", each, 1, 64, 0.5) for each in ("relu", "linear")), 0.01, 1e-5
)
ROUNDS, EPOCHS = 3, 100


class StockEncoder(nn.Module):
    """As in PyG's own example of link prediction."""

    def __init__(self, graphs, _):
        super().__init__()
        self.x = torch.tensor(graphs[0].dense_features())
        self.edges = [torch.tensor(each.edge_list()[0]) for each in graphs]
        self.convs = nn.ModuleList([GCNConv(graphs[0].width, 64), GCNConv(64, 64)])

    def forward(self, turn):
        x = self.convs[0](F.dropout(self.x, 0.5, self.training), self.edges[turn]).relu()
        return self.convs[1](F.dropout(x, 0.5, self.training), self.edges[turn])

    def non_edges(self, turn, count):
        return negative_sampling(self.edges[turn], len(self.x), count)


class SparseEncoder(nn.Module):
    """The fastest that we could write. Its random pairs are not checked against the edges."""

    def __init__(self, graphs, weights):
        super().__init__()
        networks = [SparseNetwork(GENOME, weights, each, "embedding_bag") for each in graphs]
        self.network, self.nodes = networks[0], graphs[0].nodes
        self.adjacencies = [each.convs[0].adjacency for each in networks]

    def forward(self, turn):
        for conv in self.network.convs:
            conv.adjacency = self.adjacencies[turn]
        return self.network()

    def non_edges(self, _, count):
        return torch.randint(self.nodes, (2, count))


class Training:
    def __init__(self, encoder, problem, weights):
        pairs, task, held = problem.graph, problem.task, problem.validation
        turns = [np.roll(np.arange(2, GROUPS), -at)[:STEP_GROUPS] for at in range(GROUPS - 2)]
        hidden = (np.isin(np.arange(GROUPS), [1, *turn]) for turn in [*turns, []])
        self.encoder = encoder([*map(pairs.known.graph_without, hidden)], weights)
        self.edges = [
            torch.tensor(pairs.known.ends[np.isin(pairs.known.groups, e)].T).long() for e in turns
        ]
        self.held = (
            torch.tensor(pairs.ends[held.nodes].T).long(),
            torch.tensor(task.targets(held.labels)).float(),
        )
        self.head, self.epochs, self.lowest = nn.Linear(64, 1), 0, math.inf
        parameters = [*self.encoder.parameters(), *self.head.parameters()]
        self.optimiser = torch.optim.Adam(parameters, 0.01, weight_decay=1e-5, fused=True)

    def loss(self, turn, ends, targets):
        z = self.encoder(turn)
        logits = self.head(z.index_select(0, ends[0]) * z.index_select(0, ends[1]))
        return F.binary_cross_entropy_with_logits(logits, targets)

    def epoch(self):
        self.epochs += 1
        edges = self.edges[turn := self.epochs % len(self.edges)]
        ends = torch.hstack([edges, self.encoder.non_edges(turn, RANDOM_DRAWS * edges.shape[1])])
        self.optimiser.zero_grad()
        self.encoder.train()
        self.loss(
            turn, ends, (torch.arange(ends.shape[1])[:, None] < edges.shape[1]).float()
        ).backward()
        self.optimiser.step()
        self.encoder.eval()
        with torch.no_grad():
            if (loss := self.loss(-1, *self.held).item()) < self.lowest:
                self.lowest, self.kept = loss, [each.clone() for each in self.encoder.parameters()]


def main():
    arguments = timing_parser(__doc__, PLANETOID).parse_args()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    peers = (
        {} if arguments.egnas_only else {"stock PyG": StockEncoder, "fastest PyG": SparseEncoder}
    )
    with one_thread():
        for name in arguments.graphs:
            problem = with_pair_features(load(name, DataOptions(task="links")), 1).problem
            trainer = Trainer(problem)
            weights = trainer.train(Job(0, GENOME, 1), 0)[1]
            clocks = {
                peer: baseline_clock(Training(e, problem, weights)) for peer, e in peers.items()
            }
            seconds = least_readings(
                {"egnas": egnas_clock(GENOME, trainer, EPOCHS), **clocks}, ROUNDS
            )
            ours = seconds.pop("egnas")
            ratios = (
                f"{peer} {each * 1e3:.1f} ms: {each / ours:.1f}×" for peer, each in seconds.items()
            )
            print(f"{name:9}egnas {ours * 1e3:.2f} ms", *ratios, sep="; ", flush=True)


if __name__ == "__main__":
    main()
