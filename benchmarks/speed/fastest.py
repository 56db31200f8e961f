"""CPU time of an epoch of the standard GCN and GAT on one thread, beside the fastest PyG.

The variants of the baseline all run, and the quickest counts. The last figure is for PyG's own
layers on the same sparse features.
"""

import warnings

import torch

from benchmarks.peers.sparse_pyg import PRODUCTS, SparseNetwork
from benchmarks.peers.stock_pyg import Training, first_weights
from benchmarks.speed.timing import (
    PLANETOID,
    baseline_clock,
    beside,
    egnas_clock,
    least_readings,
    one_thread,
    timing_parser,
)
from egnas.core.genome import Genome, Layer
from egnas.data import DataOptions, load
from egnas.estimators import Trainer

ROUNDS = 5
# These networks are quick enough to time through a training of the usual length.
EPOCHS = 200
OWN_LAYERS = "PyG's own layers"


def standard_genomes(graph_name):
    """As their papers train them."""
    gcn = (Layer("gcn", "sum", activation, 1, 16, 0.5) for activation in ("relu", "linear"))
    output_heads, rate, decay = (8, 0.01, 1e-3) if graph_name == "pubmed" else (1, 0.005, 5e-4)
    gat = Layer("gat", "sum", "elu", 8, 8, 0.6), Layer("gat", "sum", "linear", output_heads, 8, 0.6)
    return {"GCN": Genome(tuple(gcn), 0.01, 5e-4), "GAT": Genome(gat, rate, decay)}


def variants(genome, weights, graph, compiled=False):
    def network(product, edge_list=False):
        return SparseNetwork(genome, weights, graph, product, edge_list)

    networks = {f"sparse adjacency by {product}": network(product) for product in PRODUCTS}
    networks[OWN_LAYERS] = network("embedding_bag", edge_list=True)
    if compiled:
        torch.compiler.reset()  # Or the cells would add up to its limit of recompilations.
        networks["torch.compile"] = network("embedding_bag", edge_list=True)
        # The compiler's own random numbers are slower than PyTorch's.
        networks["torch.compile"].compile(dynamic=False, options={"fallback_random": True})
    return networks


def compare(genome, trainer, egnas_only, compiled):
    problem, clocks = trainer.problem, {"egnas": egnas_clock(genome, trainer, EPOCHS)}
    if not egnas_only:
        networks = variants(genome, first_weights(genome, problem), problem.graph, compiled)
        for name, network in networks.items():
            clocks[name] = baseline_clock(Training(network, genome, problem))
    seconds = least_readings(clocks, ROUNDS)
    ours = seconds.pop("egnas")
    line = beside(ours, "fastest PyG", min(seconds.values(), default=None))
    if egnas_only:
        return line
    winner, own = min(seconds, key=seconds.get), seconds[OWN_LAYERS]
    return f"{line} ({winner}); {OWN_LAYERS} {own * 1e3:.1f} ms: {own / ours:.1f}×"


def main():
    parser = timing_parser(__doc__, PLANETOID)
    parser.add_argument(
        "--compile", action="store_true", help="also try torch.compile, which has yet to win"
    )
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    with one_thread():
        for graph_name in arguments.graphs:
            trainer = Trainer(load(graph_name, DataOptions(), seed=0).problem)
            for name, genome in standard_genomes(graph_name).items():
                figures = compare(genome, trainer, arguments.egnas_only, arguments.compile)
                print(f"{graph_name:9}{name:4}{figures}", flush=True)


if __name__ == "__main__":
    main()
