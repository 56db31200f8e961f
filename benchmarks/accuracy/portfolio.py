"""Learn the first generation of `auto`: a table of genomes by jobs, then a greedy choice.

Only out-of-fold predictions for labelled rows count. They are kept, so that a second run goes on
where the first stopped, and other ways to choose can be tried without training again.
"""

import argparse
import hashlib
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import links
from benchmarks.accuracy.jobs import JOBS, rows_of
from egnas.core.calibration import fitted_scale
from egnas.core.job import HELD_OUT, Job
from egnas.core.space import OF_WHOLE_GRAPHS, TABLE_SPACES, Space
from egnas.data import DataOptions, load
from egnas.data.links.loading import with_pair_features
from egnas.estimators import Trainer, profile_of

SEED = 100
# Of a job, so many rows judge an ensemble.
ROWS = 4000
# A genome's epochs on a job are those that are predicted to take so long.
SECONDS = 3
# What a second of training must gain, as a share of a blind guess's loss.
PRICE = 5e-4
# Most draws take these values, as a genome that sees little of the graph would waste a row.
LIKELY = {
    "label_input": [True],
    "structural": [True],
    "positional": [False],
    "residuals": [True],
    "hops": [1, 2, 4],
    "label_hops": [4, 8, 16, 32],
}


# Pairs have no edges and no known labels around them.
OF_PAIRS = {"hops": [0], "label_hops": [1], "direction": ["given"]}
OF_PAIRS |= {gene: [False] for gene in ("extremes", "contrasts", "structural", "positional")}
OF_PAIRS |= {"label_input": [False], "residuals": [False]}
# With their graphs.
NODE_JOBS = {name: job.graph for name, job in JOBS.items()}
LINK_JOBS = {name: name for name in ("usair", "yeast", "power", "pb", "cora", "citeseer")}


def drawn_genomes(count, for_links):
    random = np.random.default_rng(0)
    for turn in range(count):
        narrowed = {gene: values for gene, values in LIKELY.items() if random.random() < 0.85}
        space = Space.of_table([*TABLE_SPACES][turn % 2])
        narrowed = OF_PAIRS if for_links else {**narrowed, "direction": ["both"]}
        held = {gene: values for gene, values in OF_WHOLE_GRAPHS.items() if gene in space.choices}
        yield space.with_choices(narrowed | held).sample(random)


def problem_of(name, data, seed=SEED, folds=4):
    if name in LINK_JOBS:
        given = {**links.JOBS[name](data, 0).data, "task": "links"}
        dataset = load(given.pop("graph", None), DataOptions(**given), seed)
        return with_pair_features(dataset, 1).problem.in_folds(folds if name == "usair" else 1)
    tables = rows_of(JOBS[name], seed, data).tables()
    return load(options=DataOptions(**tables, label="label"), seed=seed).problem.in_folds(folds)


def column(name, genomes, data, folder):
    """The job's task and labels, and each genome's calibrated logits and seconds."""
    problem = problem_of(name, data)
    trainer, profile, labels, cells = (
        Trainer(problem),
        profile_of(problem),
        problem.held_out.labels,
        [],
    )
    for genome in genomes:
        key = hashlib.sha256(json.dumps(genome.to_dict()).encode()).hexdigest()[:12]
        if not (path := folder / f"{name}-{key}.npz").exists():
            epochs = int(np.clip(SECONDS / profile.epoch_seconds(genome), 20, 1000))
            patience = 15 if genome.estimator == "trees" else 40
            with threadpool_limits(1):
                result, weights = trainer.train(
                    Job(0, genome, epochs, patience=patience, rule="loss"), SEED
                )
            np.savez(path, logits=weights[HELD_OUT], seconds=result.seconds, epochs=result.epochs)
        cell = np.load(path)
        cells.append(
            (cell["logits"] * fitted_scale(problem.task, labels, cell["logits"]), cell["seconds"])
        )
    logits, seconds = map(np.array, zip(*cells, strict=True))
    return Column(problem.task.on_kernels(), labels, problem.blind_loss(), logits, seconds)


class Column:
    def __init__(self, task, labels, blind_loss, logits, seconds):
        rows = np.random.default_rng(0).permutation(len(labels))[:ROWS]
        self.task, self.labels, self.blind_loss = task, labels[rows], blind_loss
        self.logits, self.seconds = logits[:, rows], seconds
        self._losses = {}

    def loss(self, chosen):
        """Of the greedy ensemble of these genomes, as a share of a blind guess's."""
        picks, losses = [], []
        for _ in range(6):
            picks.append(min(chosen, key=lambda at: self._loss_of([*picks, at])))
            losses.append(self._loss_of(picks))
        return min(losses) / self.blind_loss

    def _loss_of(self, picks):
        if (key := tuple(sorted(picks))) not in self._losses:
            self._losses[key] = self.task.loss(self.logits[picks].mean(axis=0), self.labels)
        return self._losses[key]


def choose(columns, size):
    """Each next genome is the one that most lowers the ensembles' loss, for its time."""
    chosen = []

    def cost(at):
        return np.mean([each.loss([*chosen, at]) + PRICE * each.seconds[at] for each in columns])

    for _ in range(size):
        chosen.append(
            min((at for at in range(len(columns[0].logits)) if at not in chosen), key=cost)
        )
    return chosen


def print_check(columns, graphs, size):
    """Each graph's jobs, with a portfolio that was chosen without that graph."""
    random, count = np.random.default_rng(0), len(next(iter(columns.values())).logits)
    print(
        "| Left out | Chosen without it | Chosen with it | Drawn at random |\n" + "|---" * 4 + "|"
    )
    with_all = choose([*columns.values()], size)
    for graph in dict.fromkeys(graphs.values()):
        own = [each for name, each in columns.items() if graphs[name] == graph]
        others = choose([each for each in columns.values() if each not in own], size)
        drawn = [random.permutation(count)[:size] for _ in range(20)]
        losses = (
            np.mean([e.loss(one) for e in own for one in way])
            for way in ([others], [with_all], drawn)
        )
        print(
            f"| {graph} | {' | '.join(f'{100 * (1 - each):.2f}' for each in losses)} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heterophily, regression and tables")
    parser.add_argument("--links", action="store_true", help="the portfolio for links")
    parser.add_argument("--genomes", type=int, default=60)
    parser.add_argument("--size", type=int, default=10)
    parser.add_argument("--results", type=Path, default=Path("runs/portfolio"))
    parser.add_argument("--out", type=Path, help="where the portfolio goes, as JSON")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    genomes = [*drawn_genomes(arguments.genomes, arguments.links)]
    jobs = LINK_JOBS if arguments.links else NODE_JOBS
    with ProcessPoolExecutor() as pool:
        work = partial(column, genomes=genomes, data=arguments.data, folder=arguments.results)
        columns = dict(zip(jobs, pool.map(work, jobs), strict=True))
    lines = [
        json.dumps(genomes[at].to_dict()) for at in choose([*columns.values()], arguments.size)
    ]
    if arguments.out:
        arguments.out.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    print(*lines, sep="\n")
    print_check(columns, jobs, 4)


if __name__ == "__main__":
    main()
