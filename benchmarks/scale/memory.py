"""Peak memory of a process that trains the widest genome on PubMed, beside stock PyG.

The baseline needs about 19 GB of free memory.
"""

import argparse
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

from egnas.core.genome import Genome, Layer
from egnas.core.job import Job
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, prepare

WIDEST = Genome(
    tuple(Layer("gene-linear", "max", name, 16, 256, 0.5) for name in ("elu", "linear")),
    0.005,
    5e-4,
)
EGNAS_EPOCHS = 5


def train_egnas(problem):
    Trainer(problem).train(Job(0, WIDEST, EGNAS_EPOCHS), run_seed=0)


def train_stock(problem):
    """One epoch, as it is slow. More of them could only raise its peak."""
    # Huge pages save most of its page faults, and hardly add to tensors of gigabytes.
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"
    # Imported here, so that PyTorch does not count against egnas, which runs without it.
    import torch

    from benchmarks.peers.stock_pyg import stock_training

    torch.set_num_threads(1)
    training = stock_training(WIDEST, problem)
    training.allocate_optimiser()
    training.epoch()


def peak_bytes(train, graph_name):
    problem = load(graph_name, DataOptions(), seed=0).problem
    with threadpool_limits(1):
        train(problem)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", default="pubmed")
    parser.add_argument("--egnas-only", action="store_true", help="leave the baseline out")
    arguments = parser.parse_args()
    # Compiling kernels takes memory, and on Linux a child starts from its parent's peak.
    in_fresh_process(prepare)
    ours = in_fresh_process(peak_bytes, train_egnas, arguments.graph)
    figures = f"egnas {ours / 1e9:.2f} GB"
    if not arguments.egnas_only:
        stock = in_fresh_process(peak_bytes, train_stock, arguments.graph)
        figures = f"stock PyG {stock / 1e9:.2f} GB, {figures}: {ours / stock:.1%} of it"
    print(f"{arguments.graph:9}{figures}")


if __name__ == "__main__":
    main()
