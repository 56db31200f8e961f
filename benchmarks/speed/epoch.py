"""CPU time of an epoch on one thread, beside stock PyG, summed over many genomes.

egnas is timed through a whole short training, set-up included. The baseline is timed after a
first epoch, which leaves its set-up out.
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.peers.stock_pyg import stock_training
from benchmarks.speed.floor import Machine
from benchmarks.speed.timing import (
    PLANETOID,
    baseline_clock,
    beside,
    egnas_clock,
    one_thread,
    timing_parser,
)
from egnas.core.genome import Genome
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.estimators import Trainer


def compare(name, genomes, machine, verbose, egnas_only):
    problem = load(name, DataOptions(), seed=0).problem
    trainer, rows = Trainer(problem), []
    for genome in genomes:
        stock = None if egnas_only else baseline_clock(stock_training(genome, problem))()
        ours, floor = egnas_clock(genome, trainer)(), machine.floor_seconds(genome, problem)
        rows.append((ours, floor) if egnas_only else (ours, floor, stock))
        if verbose:
            print(f"  {_figures(*rows[-1])}  {genome.structure()}", flush=True)
    line = f"{name:9}{_figures(*np.mean(rows, axis=0))}"
    if not egnas_only:
        line += f"; worst genome {min(stock / ours for ours, _, stock in rows):.1f}×"
    print(line, flush=True)


def _figures(ours, floor, stock=None):
    times = beside(ours, "stock PyG", stock)
    return f"{times}; floor {floor * 1e3:5.2f} ms: {ours / floor:.1f}× above it"


def main():
    parser = timing_parser(__doc__, PLANETOID)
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

    with one_thread():
        machine = Machine.measure()
        print(f"{machine.flops / 1e9:.0f} GFLOP/s, {machine.bytes_per_second / 1e9:.0f} GB/s")
        print(f"Mean epoch over {len(genomes)} genomes", flush=True)
        for name in arguments.graphs:
            compare(name, genomes, machine, arguments.verbose, arguments.egnas_only)


if __name__ == "__main__":
    main()
