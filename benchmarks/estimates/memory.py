"""The memory that trainings take, beside what `egnas.core.memory` expects of them. Linux only."""

import argparse
import ctypes
import gc
import re
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.core.job import Job
from egnas.core.memory import MB, MemoryPlan
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, predict, prepare, profile_of
from egnas.strategies.recipes import recipes


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(work):
    """Its result, and the most by which it raised the process's memory."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    return work(), resident("VmHWM") - before


def train_and_predict(problem, job):
    if weights := Trainer(problem).train(job, run_seed=0)[1]:
        predict(job.genome, weights, problem.graph, problem.task)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", default="pubmed")
    parser.add_argument("--count", type=int, default=10, help="drawn genomes per space")
    parser.add_argument("--most", type=float, default=3e9, help="skip genomes that need more bytes")
    arguments = parser.parse_args()
    prepare()
    problem, random = load(arguments.graph, DataOptions(), 0).problem, np.random.default_rng(0)
    plan = MemoryPlan(profile_of(problem), cap=np.inf)
    genomes = [recipe.genome for recipe in recipes(plan.profile)]
    for space in map(Space.named, ("paper", "wide")):
        genomes += [space.sample(random) for _ in range(arguments.count)]
    with threadpool_limits(1):
        for genome in genomes:
            Trainer(problem).train(Job(0, genome, 1, batch_nodes=64), 0)  # Loads its kernels.
            figures = []
            for batch in (None, 4096):
                if (need := plan.need(genome, batch)) < arguments.most:
                    job = Job(0, genome, 3, batch_nodes=batch)
                    _, taken = peak_growth(partial(train_and_predict, problem, job))
                    figures.append(f"{taken / MB:6.0f} of {need / MB:6.0f} MB: {taken / need:4.0%}")
            print("; in batches ".join(figures) or "skipped", flush=True)


if __name__ == "__main__":
    main()
