"""The runs behind the paper's claims. Each adds a line to `results.jsonl`, and is not run again.

A run takes one core. Those at equal time get the CPU time of `egnas-10` with the same seed. Those
with a fixed number of trainings can also run on a GPU, and then record no time.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from dataclasses import replace
from itertools import batched, product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import egnas
from benchmarks.paper import authors
from egnas.core.devices import JOBS_PER_GPU
from egnas.core.job import Job
from egnas.core.space import Space
from egnas.core.steps import together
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
# These stop early if they reach the paper's 1,000 seeds.
BY_HAND = ("gcn", "gat")
SWITCHED = {**{name: (name,) for name in authors.SWITCHES}, "all-switches": (*authors.SWITCHES,)}
METHODS = (*IN_FULL, *AT_EQUAL_TIME, *SWITCHED)


def planned_seeds(graph, method):
    """The methods that the paper makes no claim about, and single switches, run on Cora alone."""
    if method in IN_FULL:
        return SEEDS[graph]
    if graph == "cora":
        return 5
    return 0 if method in ("agnn", "dss", *authors.SWITCHES) else 3


def cell_of(record):
    return record["graph"], record["method"], record["device"], record["seed"]


def read_results(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return {cell_of(record): record for record in map(json.loads, lines)}


def on_one_device(runs):
    """Of a table of runs, those of the device that has the most, so that no seed counts twice."""
    return runs.xs(runs.groupby("device").size().idxmax(), level="device")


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
        method, self.on_cpu = STRATEGIES[settings.strategy], settings.device == "cpu"
        self.trainer = Trainer(dataset.problem, settings.device)
        self.strategy = method.build(settings, profile_of(dataset.problem))
        if "shared-genes" in switches:
            self.strategy = authors.SharedGenes(settings, patience)
        self.board, self.seconds = Leaderboard(by_seed=method.repeats), 0.0
        self.weights, self.last, self.trained = {}, {}, {}
        self.by_time, self.by_generation, self.survivors, self.tests = [], {}, [], {}

    def run(self):
        with authors.switched(self.switches, self.last, self.on_cpu):
            self.search()
            return self.record()

    def search(self):
        while not self.is_over():
            started = time.process_time()
            jobs = self.strategy.ask()
            # Random search hands out one job at a time, which would leave a GPU idle.
            while not self.on_cpu and len(jobs) < self.settings.population:
                if not (more := self.strategy.ask()):
                    break
                jobs += more
            self.seconds += time.process_time() - started
            for batch in batched(jobs, 1 if self.on_cpu else len(jobs)):
                if not self.is_over():
                    self.train(batch)
            self.survivors += getattr(self.strategy, "population", [])
            self.survivors = sorted(self.survivors, key=Trial.merit)[-5:]
            kept = self.strategy.needed() | {e.id for e in (*self.board.finalists, *self.survivors)}
            for store in (self.weights, self.last):
                for stale in store.keys() - kept:
                    del store[stale]

    def record(self):
        best, five = self.board.finalists[0], self.board.finalists[:5]
        found = {
            "trials": self.board.trials,
            "epochs": self.board.epochs,
            "validation": round(100 * best.fitness, 1),
            "test": self.test(best),
            "top_five": round(np.mean([*map(self.test, five)]), 2),
            "parameters": best.result.parameters,
        }
        if self.on_cpu:
            found |= {"seconds": round(self.seconds, 1), "by_time": self.by_time}
        if self.survivors:
            found["survivors"] = round(np.mean([*map(self.test, self.survivors)]), 2)
            validation, test = zip(*self.by_generation.values(), strict=True)
            found |= {"by_generation": validation, "test_by_generation": test}
        return found

    def is_over(self):
        settings = self.settings
        if settings.time and self.seconds >= settings.time and self.board.finalists:
            return True
        return self.board.trials >= (settings.trial_limit or np.inf)

    def train(self, jobs):
        started = time.process_time()
        results = together(map(self.steps, jobs), JOBS_PER_GPU)
        for result in results:
            self.strategy.tell(result)
        self.seconds += time.process_time() - started
        for job, result in zip(jobs, results, strict=True):
            self.board.add(Trial.of(job, result))
        if self.board.finalists:
            best = self.board.finalists[0]
            self.by_generation[job.generation] = round(100 * best.fitness, 1), self.test(best)
            if best.id == job.id:
                self.by_time.append([round(self.seconds, 1), self.test(best)])

    def steps(self, job):
        run = replace(job, patience=self.patience)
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
        result, weights = yield from self.trainer.steps(run, self.settings.seed, given, deadline)
        if result.status == "too-large":
            raise MemoryError("the runs that share this machine would change each other's results")
        self.weights[job.id], self.trained[job.id] = weights, result.chosen or run.genome
        return result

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


def run(graph, method, device, seed, reference, overrides):
    """`reference` is the record of EGNAS with this seed, if the method gets its time."""
    if method in ("graphnas", "sane", "agnn", "dss"):
        import torch

        torch.set_num_threads(1)
    with threadpool_limits(1):
        unit = unit_seconds() if device == "cpu" else None
        options = {"strategy": EGNAS, "device": device, **IN_FULL.get(method, {})}
        if reference:
            options = {"strategy": method, "time": reference["seconds"] * unit / reference["unit"]}
            options |= {"trials": 1000} if method in BY_HAND else {}
            options |= {"output_heads": 8} if (graph, method) == ("pubmed", "gat") else {}
        if method == "auto":
            found = default_search(graph, seed, options["time"])
        else:
            settings = Settings(**options, **({} if reference else overrides), seed=seed)
            patience = None if reference else PATIENCE
            found = Search(load(graph), settings, SWITCHED.get(method, ()), patience).run()
        # A busy moment only ever slows the unit. A run at equal time keeps that of its budget.
        if unit and not reference:
            unit = min(unit, unit_seconds())
    cell = {"graph": graph, "method": method, "device": device, "seed": seed}
    return cell | ({"unit": round(unit, 3)} if unit else {}) | found


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", default=SEEDS, help="default: all three")
    parser.add_argument(
        "--methods", nargs="+", choices=METHODS, default=METHODS, help="default: all"
    )
    parser.add_argument("--seeds", type=int, help="default: as many as planned")
    parser.add_argument("--device", default="cpu", help="cuda makes the runs that need no clock")
    parser.add_argument("--workers", type=int, default=1, help="runs side by side; one a core")
    parser.add_argument("--minutes", type=float, default=np.inf, help="begin no run after that")
    parser.add_argument(
        "--settings", type=json.loads, default={}, help='for a trial run: {"epochs": 5}'
    )
    parser.add_argument("--results", type=Path, default=RESULTS, help="default: the project's")
    arguments = parser.parse_args(argv)
    if arguments.settings and arguments.results.resolve() == RESULTS.resolve():
        parser.error("a trial run would count as a real one; give --results another file")
    prepare()
    done, ends = read_results(arguments.results), time.monotonic() + 60 * arguments.minutes
    device, methods = arguments.device, dict.fromkeys([EGNAS, *arguments.methods])
    cells = product(arguments.graphs, range(arguments.seeds or max(SEEDS.values())), methods)
    waiting = [
        (graph, method, seed)
        for graph, seed, method in cells
        if (graph, method, device, seed) not in done
        and (device == "cpu" or method not in AT_EQUAL_TIME)
        and seed < (arguments.seeds or planned_seeds(graph, method))
    ]
    running = set()
    with ProcessPoolExecutor(
        arguments.workers, get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        while running or (waiting and time.monotonic() < ends):
            for graph, method, seed in [*waiting] if time.monotonic() < ends else ():
                reference = method in AT_EQUAL_TIME and done.get((graph, EGNAS, device, seed))
                if len(running) < arguments.workers and reference is not None:
                    waiting.remove((graph, method, seed))
                    running.add(
                        pool.submit(run, graph, method, device, seed, reference, arguments.settings)
                    )
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for record in (each.result() for each in ended):
                done[cell_of(record)] = record
                with arguments.results.open("a") as file:
                    print(json.dumps(record, separators=(",", ":")), file=file)
                print(*cell_of(record), record["test"], flush=True)


if __name__ == "__main__":
    main()
