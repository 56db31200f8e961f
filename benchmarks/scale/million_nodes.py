"""A graph of a million nodes beside one of a tenth the size, and a search on it. Linux only."""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.estimates.memory import peak_growth
from benchmarks.planted_graph import write_graph
from benchmarks.scale.memory import in_fresh_process
from benchmarks.search import measured_search
from egnas.backends.cpu import threads
from egnas.core.genome import Genome, Layer
from egnas.core.job import Job
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, predict, prepare

FORMATS = ("parquet", "csv")
GCN = Genome(tuple(Layer("gcn", "sum", each, 1, 64, 0.2) for each in ("relu", "linear")), 0.01, 0.0)
EPOCHS, ROUNDS = 20, 2


def generate(folder, nodes):
    folder.mkdir(parents=True, exist_ok=True)
    sizes = {"nodes": nodes, "edges": 10 * nodes, "features": 64, "labelled": 0.05}
    sizes["community"] = 1000
    return {suffix: write_graph(folder, suffix, **sizes) for suffix in FORMATS}


def measured(work):
    """Its result, and its seconds and the bytes by which it raised the process's peak."""
    started = time.perf_counter()
    result, size = peak_growth(work)
    return result, np.array([time.perf_counter() - started, size])


def loaded(folder, suffix):
    files = {name: folder / f"{name}.{suffix}" for name in ("nodes", "edges")}
    return load(options=DataOptions(**files, label="label")).problem


def costs(folder, suffix, tiny):
    """A pass over a tiny graph comes first, so that imports and loading kernels do not count."""
    for graph in (tiny, folder):
        problem, loading = measured(lambda graph=graph: loaded(graph, suffix))
        found = {f"Loading {suffix}": loading}
        if suffix == FORMATS[0]:
            found |= training_costs(problem)
    return found


def training_costs(problem):
    """A worker's first job also puts the nodes in order."""
    trainer = Trainer(problem)
    with threadpool_limits(1):
        _, first = measured(lambda: trainer.train(Job(0, GCN, 1), 0))
        (_, weights), training = measured(lambda: trainer.train(Job(0, GCN, EPOCHS), 0))
        _, predicting = measured(lambda: predict(GCN, weights, problem.graph, problem.task))
        with threads.allowing(lambda: 2):
            (_, twin), shared = measured(lambda: trainer.train(Job(0, GCN, EPOCHS), 0))
    np.testing.assert_equal(twin, weights)
    return {
        "A first epoch": first,
        "An epoch": training / [EPOCHS, 1],
        "On two threads": shared / [EPOCHS, 1],
        "Prediction": predicting,
    }


def least_costs(*arguments):
    """Noise only ever adds time."""
    rounds = [in_fresh_process(costs, *arguments) for _ in range(ROUNDS)]
    return {name: np.min([each[name] for each in rounds], axis=0) for name in rounds[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--time", default="10m", help="of the search; 0 leaves it out")
    parser.add_argument("--folder", type=Path, default=Path("runs/scale"))
    arguments = parser.parse_args()
    prepare()
    sizes = (2000, arguments.nodes // 10, arguments.nodes)
    tiny, small, large = folders = [arguments.folder.absolute() / str(size) for size in sizes]
    options = [in_fresh_process(generate, *each) for each in zip(folders, sizes, strict=True)][-1]
    for suffix in FORMATS:
        tenth, whole = (least_costs(folder, suffix, tiny) for folder in (small, large))
        for name, (seconds, size) in whole.items():
            slower, larger = whole[name] / tenth[name]
            print(
                f"{name:16}{seconds:6.2f} s, {slower:4.1f}× a tenth's; "
                f"{size / 1e9:5.2f} GB, {larger:4.1f}× a tenth's",
                flush=True,
            )
        if "An epoch" in whole:
            print(
                f"Two threads are {whole['An epoch'][0] / whole['On two threads'][0]:.2f}× as fast"
            )
    if arguments.time != "0":
        run = measured_search([*options["csv"], "--time", arguments.time])
        print(
            f"egnas search --time {arguments.time}: {run['wall_seconds']:.0f} s, "
            f"{run['peak_bytes'] / 1e9:.1f} GB in all, {run['trials']} trials, "
            f"test accuracy {run['test']:.1%}, "
            f"without the graph {run['baselines']['no_graph']['test']:.1%}"
        )


if __name__ == "__main__":
    main()
