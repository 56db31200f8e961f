"""The standard GCN and GAT in the fastest PyG that we could write without kernels of our own.

Features stay sparse, and the normalisation and the self-loops are made once. PyTorch's sparse
products sort their matrix again in every backward pass, whether as CSR, COO or `embedding_bag`.
These keep its transpose at hand, which makes them about ten times as fast.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.utils import softmax

from benchmarks.peers.stock_pyg import ACTIVATIONS, gcn_edges, parameter
from egnas.core.job import layer_part


class Rows(NamedTuple):
    """Where a CSR matrix has its values."""

    starts: Tensor
    columns: Tensor

    @classmethod
    def of(cls, matrix):
        return cls(torch.tensor(matrix.indptr).int(), torch.tensor(matrix.indices).int())


def by_bags(rows, values, dense):
    return F.embedding_bag(
        rows.columns,
        dense,
        rows.starts,
        mode="sum",
        per_sample_weights=values,
        include_last_offset=True,
    )


def by_csr(rows, values, dense):
    return _csr(rows, values, len(dense)) @ dense


def _csr(rows, values, width):
    shape = len(rows.starts) - 1, width
    return torch.sparse_csr_tensor(*rows, values, shape, check_invariants=False)


PRODUCTS = {"embedding_bag": by_bags, "CSR": by_csr}


class SparseMatrix:
    def __init__(self, matrix, product):
        self.multiply, self.values = PRODUCTS[product], torch.tensor(matrix.data)
        self.rows, self.transposed_rows = Rows.of(matrix), Rows.of(matrix.T.tocsr())
        self.transposing = torch.tensor(np.argsort(matrix.indices, kind="stable")).int()
        self.transposed_values = self.values.index_select(0, self.transposing)

    def times(self, dense, values=None):
        """`values` stand in for the stored ones."""
        return _Product.apply(dense, values, self)

    def sample(self, left, right):
        """`left @ right.T`, only where this matrix has values."""
        pattern = _csr(self.rows, self.values, len(right))
        return torch.sparse.sampled_addmm(pattern, left, right.T, beta=0).values()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context, dense, values, matrix):
        context.matrix = matrix
        context.save_for_backward(dense, values)
        return matrix.multiply(matrix.rows, matrix.values if values is None else values, dense)

    @staticmethod
    def backward(context, gradient):
        matrix, (dense, values) = context.matrix, context.saved_tensors
        gradient, transposed = gradient.contiguous(), matrix.transposed_values
        if values is not None:
            transposed = values.index_select(0, matrix.transposing)
        of_values = matrix.sample(gradient, dense) if context.needs_input_grad[1] else None
        return matrix.multiply(matrix.transposed_rows, transposed, gradient), of_values, None


def dropout(x, rate):
    """Three times as fast as `F.dropout`, whose Bernoulli draws are slow on the CPU."""
    return x * torch.rand_like(x).ge_(rate).div_(1 - rate)


class SparseGCN(nn.Module):
    """What `GCNConv` does after its linear map."""

    def __init__(self, weights, graph, product):
        super().__init__()
        (senders, receivers), values = (each.numpy() for each in gcn_edges(graph))
        self.adjacency = SparseMatrix(sparse.csr_array((values, (receivers, senders))), product)
        self.bias = parameter(weights["bias"])

    def forward(self, z):
        return self.adjacency.times(z) + self.bias


class SparseGAT(nn.Module):
    """What `GATConv` does after its linear map. The adjacency has a diagonal block per head."""

    def __init__(self, genes, weights, graph, is_last, product):
        super().__init__()
        self.genes, self.is_last, self.bias = genes, is_last, parameter(weights["bias"])
        self.scoring = parameter(np.stack([weights["b"], weights["a"]], axis=1))
        self.senders, self.receivers = torch.tensor(graph.edge_list()[0])
        blocks = sparse.block_diag([graph.adjacency] * genes.heads, format="csr")
        self.adjacency = SparseMatrix(blocks, product)

    def forward(self, z):
        z = z.unflatten(1, (self.genes.heads, -1)).transpose(0, 1).contiguous()
        sent, received = (self.scoring @ z.mT).unbind(1)
        senders, receivers = (end.expand(len(z), -1) for end in (self.senders, self.receivers))
        scores = F.leaky_relu(sent.gather(1, senders) + received.gather(1, receivers), 0.2)
        alpha = softmax(scores, self.receivers, num_nodes=z.shape[1], dim=1)
        alpha = dropout(alpha, self.genes.dropout) if self.training else alpha
        out = self.adjacency.times(z.flatten(0, 1), alpha.flatten()).view_as(z)
        return (out.mean(0) if self.is_last else out.transpose(0, 1).flatten(1)) + self.bias


class EdgeListConv(nn.Module):
    """PyG's own `GCNConv` or `GATConv`, less its linear map."""

    def __init__(self, genes, weights, graph, is_last):
        super().__init__()
        if genes.attention == "gcn":
            self.conv = GCNConv(1, len(weights["bias"]), normalize=False)
            self.edges = gcn_edges(graph)
        else:
            heads, units = weights["a"].shape
            conv = GATConv(
                1, units, heads, not is_last, dropout=genes.dropout, add_self_loops=False
            )
            conv.att_dst, conv.att_src = (parameter(weights[name][None]) for name in "ab")
            self.conv, self.edges = conv, (torch.tensor(graph.edge_list()[0]),)
        self.conv.lin, self.conv.bias = nn.Identity(), parameter(weights["bias"])

    def forward(self, z):
        return self.conv(z, *self.edges)


class SparseNetwork(nn.Module):
    """Two layers of `gcn` or `gat` attention with sums, the last without an activation."""

    def __init__(self, genome, weights, graph, product, edge_list=False):
        super().__init__()
        self.genome, self.features = genome, SparseMatrix(graph.features, product)
        self.weights, self.convs = nn.ParameterList(), nn.ModuleList()
        for position, genes in enumerate(genome.layers):
            own, is_last = layer_part(weights, position), genome.is_last(position)
            self.weights.append(parameter(own["weight"]))
            if edge_list:
                self.convs.append(EdgeListConv(genes, own, graph, is_last))
            elif genes.attention == "gcn":
                self.convs.append(SparseGCN(own, graph, product))
            else:
                self.convs.append(SparseGAT(genes, own, graph, is_last, product))

    def forward(self):
        first, last = self.genome.layers
        values = dropout(self.features.values, first.dropout) if self.training else None
        x = self.convs[0](self.features.times(self.weights[0], values))
        x = ACTIVATIONS[first.activation](x)
        x = dropout(x, last.dropout) if self.training else x
        return self.convs[1](x @ self.weights[1])
