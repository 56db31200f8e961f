"""The timed recipes in stock PyG: its own layers, on dense features and the whole graph.

Only the genes that those recipes use have an effect here.
"""

import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import APPNP, GCN2Conv, GCNConv, LGConv

from benchmarks.peers.stock_pyg import ACTIVATIONS, Training, gcn_edges, parameter
from egnas.core.job import layer_part
from egnas.estimators.network.objective import (
    ALIGNING_ROUNDS,
    BLIND_STEP,
    CONSISTENCY_RAMP,
    class_shares,
)
from egnas.nn.forward import INITIAL_SHARE


class MeanOfHops(nn.Module):
    """GRAND's propagation, for which PyG has no layer."""

    def __init__(self, hops):
        super().__init__()
        self.hops, self.hop = hops, LGConv(normalize=False)

    def forward(self, x, *edges):
        total = x
        for _ in range(self.hops):
            x = self.hop(x, *edges)
            total = total + x
        return total / (self.hops + 1)


class DenseLayer(nn.Module):
    """A linear map and any hops. They come after it, where there are fewer columns."""

    def __init__(self, genes, weights, node_dropout):
        super().__init__()
        self.node_dropout, self.hops = node_dropout, None
        for name, values in weights.items():
            self.register_parameter(name, parameter(values))
        if genes.hops and genes.teleport:
            self.hops = APPNP(genes.hops, genes.teleport, normalize=False)
        elif genes.hops:
            self.hops = MeanOfHops(genes.hops)

    def forward(self, x, edges, labels=None):
        z = x @ self.weight
        if self.training and self.node_dropout:
            # The same as dropping rows of the features, without a copy of them.
            z = z * F.dropout(z.new_ones(len(z), 1), self.node_dropout)
        if labels is not None:
            z = z.addmm(labels, self.label_weight)
        return (self.hops(z, *edges) if self.hops else z) + self.bias


class InitialLayer(nn.Module):
    def __init__(self, genes, weights, position):
        super().__init__()
        self.conv = GCN2Conv(genes.units, INITIAL_SHARE, theta=0.5, layer=position, normalize=False)
        self.conv.weight1, self.bias = parameter(weights["weight"]), parameter(weights["bias"])

    def forward(self, x, edges, first_output):
        return self.conv(x, first_output, *edges) + self.bias


class NormalisedLayer(nn.Module):
    """A convolution, a weight for the node itself, and batch norm."""

    def __init__(self, genes, weights):
        super().__init__()
        self.conv = GCNConv(genes.units, genes.units, normalize=False, bias=False)
        self.conv.lin.weight = parameter(weights["weight"].T)
        self.self_weight = parameter(weights["self_weight"])
        self.norm = nn.BatchNorm1d(genes.units)
        self.norm.weight, self.norm.bias = parameter(weights["gain"]), parameter(weights["bias"])
        self.norm.running_mean = torch.tensor(weights["running_mean"])
        self.norm.running_var = torch.tensor(weights["running_variance"])

    def forward(self, x, edges):
        return self.norm(self.conv(x, *edges).addmm(x, self.self_weight))


class RecipeNetwork(nn.Module):
    def __init__(self, genome, weights, graph):
        super().__init__()
        self.genome, self.edges = genome, gcn_edges(graph)
        x = torch.from_numpy(graph.dense_features())
        self.x = F.normalize(x) if genome.scaling == "rows" else x
        self.layers = nn.ModuleList(
            self._layer(position, layer_part(weights, position))
            for position in range(len(genome.layers))
        )

    def _layer(self, position, weights):
        genes = self.genome.layers[position]
        if genes.residual == "initial":
            return InitialLayer(genes, weights, position)
        if genes.norm == "batch":
            return NormalisedLayer(genes, weights)
        return DenseLayer(genes, weights, 0 if position else self.genome.node_dropout)

    def forward(self, labels=None):
        x, first_output = self.x, None
        for genes, layer in zip(self.genome.layers, self.layers, strict=True):
            dropped = F.dropout(x, genes.dropout, self.training)
            if first_output is None:
                out = layer(dropped, self.edges, labels)
            elif genes.residual == "initial":
                out = layer(dropped, self.edges, first_output)
            else:
                out = layer(dropped, self.edges)
            out = ACTIVATIONS[genes.activation](out)
            x = out + x if genes.residual == "previous" else out
            first_output = x if first_output is None else first_output
        return x


class RecipeTraining(Training):
    """With labels as input and the consistency loss, as `Objective` has them."""

    def __init__(self, network, genome, problem):
        super().__init__(network, genome, problem)
        self.shares = torch.tensor(class_shares(problem))
        self.offsets, self.targets, self.known = torch.zeros_like(self.shares), None, None
        if genome.label_input:
            self.known = torch.zeros(problem.graph.nodes, problem.task.outputs)
            self.known[self.train, self.train_labels] = 1

    def loss(self):
        nodes, labels, shown = self.train, self.train_labels, None
        if self.genome.label_input:
            scored = self.scored()
            nodes, labels = nodes[scored], labels[scored]
            shown = (2 * self.known).index_fill_(0, nodes, 0)
        logits = self.network(shown)
        loss = F.cross_entropy(logits[nodes], labels)
        if self.targets is None:
            return loss
        pull = self.genome.consistency * min(self.epochs / CONSISTENCY_RAMP, 1)
        return loss + pull * F.cross_entropy(logits, self.targets)

    def scored(self):
        """Per training node, whether this step learns from its label instead of showing it."""
        return torch.rand(len(self.train)) < (0.5 if self.epochs % BLIND_STEP else 1)

    def clean_logits(self):
        logits = self.network(self.known)
        if self.genome.consistency:
            # Classes × nodes, as a softmax along short rows is slow.
            sharp = logits.T.contiguous() / self.genome.sharpening
            shares, pull = self.shares, self.genome.alignment
            if pull < 1:
                shares = sharp.softmax(0).mean(1).clamp(1e-6) ** (1 - pull) * shares**pull
                shares /= shares.sum()
            for _ in range(ALIGNING_ROUNDS):
                targets = (sharp + self.offsets[:, None]).softmax(0)
                self.offsets += (shares / targets.mean(1).clamp(1e-6)).log()
            self.targets = targets.T
        return logits
