"""The baseline: the same network in stock PyG, on dense features and the whole graph."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import softmax

from egnas.core.job import layer_part
from egnas.nn.shapes import first_values, parameter_shapes

ACTIVATIONS = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": F.relu,
    "linear": lambda x: x,
    "softplus": F.softplus,
    "leaky_relu": F.leaky_relu,
    "relu6": F.relu6,
    "elu": F.elu,
}


def parameter(values):
    return nn.Parameter(torch.tensor(values).contiguous())


def gcn_edges(graph):
    """The edge index and its normalised weights. The graph has its self-loops already."""
    return gcn_norm(*map(torch.tensor, graph.edge_list()), add_self_loops=False)


class StockLayer(MessagePassing):
    def __init__(self, genes, weights, is_last):
        super().__init__(
            aggr="sum" if genes.aggregation == "mlp" else genes.aggregation, node_dim=0
        )
        self.genes, self.is_last = genes, is_last
        for name, values in weights.items():
            self.register_parameter(name, parameter(values))

    def forward(self, x, edge_index, gcn_weights):
        genes = self.genes
        x = F.dropout(x, genes.dropout, self.training)
        z = (x @ self.weight).unflatten(1, (genes.heads, -1))
        if genes.attention == "gcn":
            alpha = gcn_weights[:, None]
        else:
            alpha = F.dropout(self.attend(z, *edge_index), genes.dropout, self.training)
        out = self.propagate(edge_index, z=z, alpha=alpha)
        if genes.aggregation == "mlp":
            out = F.relu(F.linear(out, self.mlp_in.T, self.mlp_in_bias))
            out = F.linear(out, self.mlp_out.T, self.mlp_out_bias)
        out = out.mean(dim=1) if self.is_last else out.flatten(1)
        return ACTIVATIONS[genes.activation](out + self.bias)

    def message(self, z_j, alpha):
        return alpha.unsqueeze(-1) * z_j

    def attend(self, z, u, v):
        """Whatever depends on one end alone is computed per node, then gathered."""
        attention = self.genes.attention
        if attention == "const":
            return z.new_ones(len(u), self.genes.heads)
        if attention == "linear":
            scores = (z * (self.a + self.b)).sum(-1).tanh().index_select(0, u)
        elif attention == "cos":
            scores = ((z * (self.a * self.b)).index_select(0, v) * z.index_select(0, u)).sum(-1)
        elif attention == "gene-linear":
            summed = (z * self.a).index_select(0, v) + (z * self.b).index_select(0, u)
            scores = summed.tanh() @ self.g[0]
        else:
            az, bz = (z * self.a).sum(-1), (z * self.b).sum(-1)
            scores = F.leaky_relu(az.index_select(0, v) + bz.index_select(0, u), 0.2)
            if attention == "sym-gat":
                scores = scores + F.leaky_relu(az.index_select(0, u) + bz.index_select(0, v), 0.2)
        return softmax(scores, v, num_nodes=len(z))


class StockNetwork(nn.Module):
    def __init__(self, genome, weights, graph, device="cpu"):
        super().__init__()
        self.layers = nn.ModuleList(
            StockLayer(genes, layer_part(weights, position), position == len(genome.layers) - 1)
            for position, genes in enumerate(genome.layers)
        )
        self.x = torch.from_numpy(graph.dense_features()).to(device)
        self.edges = [each.to(device) for each in gcn_edges(graph)]
        self.to(device)

    def forward(self):
        x = self.x
        for layer in self.layers:
            x = layer(x, *self.edges)
        return x


def first_weights(genome, problem):
    shapes = parameter_shapes(genome, problem.graph.width, problem.task.outputs)
    random = np.random.default_rng(0)
    return {name: first_values(name, shape, random) for name, shape in shapes.items()}


class Training:
    """The loop of every baseline. Called without arguments, a network gives all nodes' logits."""

    def __init__(self, network, genome, problem, device="cpu"):
        self.network, self.genome, self.epochs = network, genome, 0
        self.optimiser = torch.optim.Adam(
            network.parameters(), genome.learning_rate, weight_decay=genome.weight_decay, fused=True
        )
        (self.train, self.train_labels), (self.validation, self.validation_labels) = (
            (torch.tensor(part.nodes).to(device), torch.tensor(part.labels).long().to(device))
            for part in (problem.train, problem.validation)
        )
        self.lowest_loss, self.best_score, self.kept = math.inf, -math.inf, None

    def epoch(self):
        """A step, a validation, and a copy of the weights when they are the best."""
        self.epochs += 1
        self.optimiser.zero_grad()
        self.network.train()
        self.loss().backward()
        self.optimiser.step()
        self.network.eval()
        with torch.no_grad():
            self._keep_if_best(self.clean_logits()[self.validation])

    def loss(self):
        return F.cross_entropy(self.network()[self.train], self.train_labels)

    def clean_logits(self):
        return self.network()

    def allocate_optimiser(self):
        """Adam makes its state in its first step, which is set-up rather than an epoch's work."""
        for parameter in self.network.parameters():
            parameter.grad = torch.zeros_like(parameter)
        self.optimiser.step()

    def _keep_if_best(self, logits):
        loss = F.cross_entropy(logits, self.validation_labels).item()
        if loss >= self.lowest_loss:
            return
        self.lowest_loss = loss
        score = (logits.argmax(1) == self.validation_labels).float().mean().item()
        if score >= self.best_score:
            self.best_score = score
            self.kept = {name: each.clone() for name, each in self.network.state_dict().items()}


def stock_training(genome, problem, device="cpu"):
    network = StockNetwork(genome, first_weights(genome, problem), problem.graph, device)
    return Training(network, genome, problem, device)
