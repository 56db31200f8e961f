"""The runs behind the paper's claims. Each adds a line to `results.jsonl`, and is not run again.

A run takes one core. Those at equal time get the CPU time of `egnas-10` with the same seed.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import egnas
from benchmarks.paper import authors
from egnas.core.job import Job
from egnas.core.space import Space
from egnas.data import load
from egnas.estimators import Trainer, predict, prepare, profile_of
from egnas.pipeline.leaderboard import Leaderboard
from egnas.pipeline.settings import Settings
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES

RESULTS = Path(__file__).with_name("results.jsonl")
SEEDS = {"cora": 10, "citeseer": 5, "pubmed": 3}
EGNAS, PATIENCE = "egnas-10", 10
# At 1,020 trainings, with early stopping.
IN_FULL = {
    EGNAS: {},
    "no-sharing": {"sharing": "none"},
    "full-sharing": {"sharing": "full"},
    "no-half-epochs": {"half_epochs": False},
    "random": {"strategy": "random"},
}
AT_EQUAL_TIME = ("separate", "genetic-gnn", "graphnas", "sane", "agnn", "dss", "gcn", "gat", "auto")
# The second leaves out the two that need PyTorch, which take many times as long.
TOGETHER = {"all-switches": authors.SWITCHES, "search-switches": authors.SWITCHES[:3]}
METHODS = (*IN_FULL, *AT_EQUAL_TIME, *authors.SWITCHES, *TOGETHER)


def read_results(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return {(e["graph"], e["method"], e["seed"]): e for e in map(json.loads, lines)}


def unit_seconds():
    """A fixed piece of work, by which one machine's times are turned into another's."""
    trainer, random = Trainer(load("digits").problem), np.random.default_rng(0)
    jobs = [Job(0, Space.named("paper").sample(random), 10) for _ in range(8)]

    def once():
        started = time.process_time()
        for job in jobs:
            trainer.train(job, 0)
        return time.process_time() - started

    return min(once() for _ in range(4))


class Search:
    """A strategy's jobs in turn. Test labels are read only for the record, off the clock."""

    def __init__(self, dataset, settings, switches, patience):
        self.dataset, self.settings, self.switches, self.patience = (
            dataset,
            settings,
            switches,
            patience,
        )
        method, self.trainer = STRATEGIES[settings.strategy], Trainer(dataset.problem)
        self.strategy = method.build(settings, profile_of(dataset.problem))
        if "shared-genes" in switches:
            self.strategy = authors.SharedGenes(settings, patience)
        self.board, self.seconds = Leaderboard(by_seed=method.repeats), 0.0
        self.weights, self.last, self.trained = {}, {}, {}
        self.by_time, self.by_generation, self.survivors, self.tests = [], {}, [], {}

    def run(self):
        while not self.is_over():
            started = time.process_time()
            jobs = self.strategy.ask()
            self.seconds += time.process_time() - started
            for job in jobs:
                if not self.is_over():
                    self.train(job)
            self.survivors += getattr(self.strategy, "population", [])
            self.survivors = sorted(self.survivors, key=Trial.merit)[-5:]
            kept = self.strategy.needed() | {e.id for e in (*self.board.finalists, *self.survivors)}
            for store in (self.weights, self.last):
                for stale in store.keys() - kept:
                    del store[stale]
        best, five = self.board.finalists[0], self.board.finalists[:5]
        found = {
            "trials": self.board.trials,
            "epochs": self.board.epochs,
            "seconds": round(self.seconds, 1),
            "validation": round(100 * best.fitness, 1),
            "test": self.test(best),
            "top_five": round(np.mean([*map(self.test, five)]), 2),
            "parameters": best.result.parameters,
            "by_time": self.by_time,
        }
        if self.survivors:
            found["survivors"] = round(np.mean([*map(self.test, self.survivors)]), 2)
            found["by_generation"] = [*self.by_generation.values()]
        return found

    def is_over(self):
        if self.settings.time:
            return self.seconds >= self.settings.time and bool(self.board.finalists)
        return self.board.trials >= self.settings.trial_limit

    def train(self, job):
        started, run = time.process_time(), replace(job, patience=self.patience)
        # A parent whose genes were rewritten holds the tensors of its old ones.
        donors = [
            donor
            if donor is not None and self.trained[donor].layer_key(at) == job.genome.layer_key(at)
            else None
            for at, donor in enumerate(job.donors)
        ]
        if donors != [*job.donors]:
            run = replace(run, donors=tuple(donors), epochs=self.settings.epochs)
        if "parents-activation" in self.switches:
            run = authors.with_parents_activation(run, self.trained)
        deadline = self.settings.time and time.monotonic() + self.settings.time - self.seconds
        given = self.last if "last-weights" in self.switches else self.weights
        result, self.weights[job.id] = self.trainer.train(run, self.settings.seed, given, deadline)
        self.trained[job.id] = result.chosen or run.genome
        self.strategy.tell(result)
        self.seconds += time.process_time() - started
        self.board.add(Trial.of(job, result))
        if self.board.finalists:
            best = self.board.finalists[0]
            self.by_generation[job.generation] = round(100 * best.fitness, 1)
            if best.id == job.id:
                self.by_time.append([round(self.seconds, 1), self.test(best)])

    def test(self, trial):
        if trial.id not in self.tests:
            (nodes, labels), problem = vars(self.dataset.holdout).values(), self.dataset.problem
            logits = predict(
                self.trained[trial.id], self.weights[trial.id], problem.graph, problem.task
            )
            self.tests[trial.id] = round(100 * float(np.mean(logits[nodes].argmax(1) == labels)), 1)
        return self.tests[trial.id]


def default_search(graph, seed, seconds):
    with tempfile.TemporaryDirectory() as out:
        summary = egnas.search(
            graph, time=seconds, seed=seed, workers=1, out=out, quiet=True
        ).summary
    scores = {key: round(100 * summary[key], 1) for key in ("validation", "test")}
    counts = {key: summary[key] for key in ("trials", "epochs", "parameters")}
    seconds = round(summary["seconds"], 1)
    return counts | scores | {"seconds": seconds, "by_time": [[seconds, scores["test"]]]}


def run(graph, method, seed, reference, overrides):
    """`reference` is the record of EGNAS with this seed, if the method gets its time."""
    switches = TOGETHER.get(method, {method} & {*authors.SWITCHES})
    if method in ("graphnas", "sane", "agnn", "dss") or {*switches} - {*authors.SWITCHES[:3]}:
        import torch

        torch.set_num_threads(1)
    with threadpool_limits(1):
        unit, options = unit_seconds(), {"strategy": EGNAS, **IN_FULL.get(method, {})}
        if reference:
            options = {"strategy": method, "time": reference["seconds"] * unit / reference["unit"]}
            options |= {"output_heads": 8} if (graph, method) == ("pubmed", "gat") else {}
        if method == "auto":
            found = default_search(graph, seed, options["time"])
        else:
            settings = Settings(**options, **({} if reference else overrides), seed=seed)
            search = Search(load(graph), settings, switches, None if reference else PATIENCE)
            if "last-weights" in switches:
                authors.keep_last_weights(search.last)
            if "sender-softmax" in switches:
                authors.use_sender_softmax()
            if "affine-maps" in switches:
                authors.use_affine_maps()
            found = search.run()
    return {"graph": graph, "method": method, "seed": seed, "unit": round(unit, 3), **found}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=SEEDS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, help="default: 10 on Cora, 5 on CiteSeer, 3 on PubMed")
    parser.add_argument("--workers", type=int, default=1, help="runs side by side; one a core")
    parser.add_argument("--minutes", type=float, default=np.inf, help="begin no run after that")
    parser.add_argument("--settings", type=json.loads, default={}, help="JSON, for a trial run")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args(argv)
    prepare()
    done, ends = read_results(arguments.results), time.monotonic() + 60 * arguments.minutes
    methods = dict.fromkeys([EGNAS, *arguments.methods])
    waiting = [
        (graph, method, seed)
        for graph in arguments.graphs
        for seed, method in product(range(arguments.seeds or SEEDS[graph]), methods)
        if (graph, method, seed) not in done
    ]
    running = set()
    with ProcessPoolExecutor(
        arguments.workers, get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        while running or (waiting and time.monotonic() < ends):
            for graph, method, seed in [*waiting] if time.monotonic() < ends else ():
                reference = method in AT_EQUAL_TIME and done.get((graph, EGNAS, seed))
                if len(running) < arguments.workers and reference is not None:
                    waiting.remove((graph, method, seed))
                    running.add(
                        pool.submit(run, graph, method, seed, reference, arguments.settings)
                    )
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for record in (each.result() for each in ended):
                done[record["graph"], record["method"], record["seed"]] = record
                with arguments.results.open("a") as file:
                    print(json.dumps(record, separators=(",", ":")), file=file)
                print(
                    *(record[key] for key in ("graph", "method", "seed", "test", "seconds")),
                    flush=True,
                )


if __name__ == "__main__":
    main()
