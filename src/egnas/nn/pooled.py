"""What a genome for whole graphs means, over the operations of any back end."""

from collections.abc import Sequence
from functools import cache

from egnas.backends import muon
from egnas.backends.ops import BuiltLayer, Values
from egnas.backends.pooled_ops import Link, PooledOps
from egnas.core.job import Weights
from egnas.core.pooled_genome import PooledNetwork


def embed_nodes(ops: PooledOps, genome: PooledNetwork, layers: Sequence[BuiltLayer]) -> Values:
    """GINE (Hu et al., 2020), or messages on directed edges (Yang et al., 2019)."""
    (first, *middle, last), is_directed = layers, genome.messages == "directed"
    units, nodes, edges = first.genes.units, ops.given("nodes"), ops.given("edges")
    link: Link = "message_owners" if is_directed else "owners"
    # Until a message is passed, equal rows are computed once.
    distinct = ops.dense(first, nodes, "weight", units)
    if is_directed:
        own = ops.take(ops.dense(first, edges, "edge_weight", units), "source_edges")
        distinct = ops.add(first, ops.take(distinct, "source_nodes"), own)
    distinct = ops.activate(first, distinct)
    initial = cache(lambda: ops.take(distinct, "sources" if is_directed else "node_kinds"))
    x = initial() if not is_directed or middle[0].genes.residual == "previous" else None
    for layer in middle:
        if genome.virtual_node and layer.position > 1:
            whole = ops.dense(layer, ops.pool(x, "mean", link), "virtual", units, "relu")
            x = ops.add(layer, ops.take(whole, link), x)
        if not is_directed:
            heard = ops.gin(x, ops.dense(layer, edges, "edge_weight", units))
            heard = ops.dense(
                layer, ops.dense(layer, heard, "inner", units, "relu"), "weight", units
            )
        elif layer.position == 1:
            heard = ops.onward(ops.take(ops.dense(layer, distinct, "weight", units), "sources"))
        else:
            heard = ops.dense(layer, ops.onward(x), "weight", units)
        if layer.genes.residual == "initial":
            heard = ops.add(layer, heard, initial())
        heard = ops.dropout(layer, ops.activate(layer, heard))
        x = ops.add(layer, heard, x) if layer.genes.residual == "previous" else heard
    x = ops.dense(last, ops.total(x, "receivers") if is_directed else x, "weight", genome.embedding)
    if is_directed:
        own = ops.dense(last, nodes, "self_weight", genome.embedding)
        x = ops.add(last, x, ops.take(own, "node_kinds"))
    return ops.activate(last, x)


def muon_names(genome: PooledNetwork, weights: Weights) -> list[str]:
    """The tensors that Muon trains. Adam has the others, and all of the paper's layers."""
    suited = (name for name, each in weights.items() if muon.suits(each.shape))
    return [name for name in suited if ".head_" not in name and genome.messages != "layers"]


def head(
    ops: PooledOps, genome: PooledNetwork, last: BuiltLayer, nodes: Values, outputs: int
) -> Values:
    """Each graph's logits. Its tensors are the last layer's."""
    kinds = ("sum", "mean", "max") if genome.pooling == "all" else (genome.pooling,)
    read = {kind: ops.pool(nodes, kind) for kind in kinds}
    read |= {"descriptors": ops.given("graphs")} if genome.descriptors else {}
    hidden = ops.dropout(last, ops.joined(list(read.values())))
    hidden = ops.dense(last, hidden, "head_inner", genome.embedding, "relu")
    return ops.dense(last, hidden, "head_out", outputs, "bias")
