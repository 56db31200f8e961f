"""CPU time of an epoch on one thread, beside stock PyG, summed over many genomes.

egnas is timed through a whole short training, set-up included. The baseline is timed after a
first epoch, which leaves its set-up out.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch
from floor import Machine
from stock_pyg import epochs, stock_network
from threadpoolctl import threadpool_limits

from egnas.core.genome import Genome
from egnas.core.job import Job
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.training import Trainer, prepare

EGNAS_EPOCHS = 40
STOCK_SECONDS = 0.5


def egnas_seconds(genome, trainer):
    trainer.train(Job(0, genome, epochs=1), run_seed=0)  # Loads kernels and builds fields.
    started = time.process_time()
    result, _ = trainer.train(Job(0, genome, EGNAS_EPOCHS), run_seed=0)
    return (time.process_time() - started) / result.epochs


def stock_seconds(training):
    next(training)
    started, count = time.process_time(), 0
    while time.process_time() - started < STOCK_SECONDS:
        next(training)
        count += 1
    return (time.process_time() - started) / count


def compare(name, genomes, machine, verbose):
    problem = load(name, DataOptions(), seed=0).problem
    trainer, random = Trainer(problem), np.random.default_rng(0)
    rows = []
    for genome in genomes:
        stock = stock_seconds(epochs(stock_network(genome, problem, random), genome, problem))
        rows.append((stock, egnas_seconds(genome, trainer), machine.floor_seconds(genome, problem)))
        if verbose:
            print(f"  {_figures(*rows[-1])}  {genome.structure()}", flush=True)
    worst = min(stock / ours for stock, ours, _ in rows)
    print(f"{name:9}{_figures(*np.mean(rows, axis=0))}; worst genome {worst:.1f}×", flush=True)


def _figures(stock, ours, floor):
    return (
        f"stock PyG {stock * 1e3:7.1f} ms, egnas {ours * 1e3:6.2f} ms: "
        f"{stock / ours:5.1f}× faster; floor {floor * 1e3:5.2f} ms: {ours / floor:.1f}× above it"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["cora", "citeseer", "pubmed"])
    parser.add_argument("--genomes", type=Path, help="a JSON list; default: drawn uniformly")
    parser.add_argument("--count", type=int, default=40, help="use at most so many genomes")
    parser.add_argument("--verbose", action="store_true", help="print a line per genome")
    arguments = parser.parse_args()
    if arguments.genomes:
        genomes = [*map(Genome.from_dict, json.loads(arguments.genomes.read_text()))]
    else:
        random = np.random.default_rng(0)
        genomes = [Space.named("paper").sample(random) for _ in range(arguments.count)]
    genomes = genomes[: arguments.count]

    prepare()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        machine = Machine.measure()
        print(f"{machine.flops / 1e9:.0f} GFLOP/s, {machine.bytes_per_second / 1e9:.0f} GB/s")
        print(f"Mean epoch over {len(genomes)} genomes", flush=True)
        for name in arguments.graphs:
            compare(name, genomes, machine, arguments.verbose)


if __name__ == "__main__":
    main()
