"""An epoch's time and a prediction's latency: what is measured, over what `auto` expects."""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.core.job import Job
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, predict, prepare, profile_of
from egnas.strategies.mutations import mutate
from egnas.strategies.recipes import recipes

EPOCHS = 5


def ratios(genome, profile, trainer):
    problem = trainer.problem
    trainer.train(Job(0, genome, epochs=1), run_seed=0)  # Loads kernels and builds fields.
    started = time.process_time()
    _, weights = trainer.train(Job(0, genome, EPOCHS, rule="steady"), run_seed=0)
    trained = time.process_time()
    predict(genome, weights, problem.graph, problem.task)
    return (
        (trained - started) / EPOCHS / profile.epoch_seconds(genome),
        (time.process_time() - trained) / profile.inference_seconds(genome),
    )


def report(name, problem):
    """Over the recipes, and a mutant of each."""
    profile, trainer = profile_of(problem), Trainer(problem)
    space, random = Space.named("wide"), np.random.default_rng(0)
    genomes = [space.nearest(recipe.genome) for recipe in recipes(profile)]
    genomes += [mutate(genome, space, random) for genome in genomes]
    measured = np.array([ratios(genome, profile, trainer) for genome in genomes])
    epoch, latency = (
        f"{np.median(each):.2f} ({each.min():.2f} to {each.max():.2f})" for each in measured.T
    )
    print(f"{name}: epoch {epoch}, latency {latency}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["digits", "cora", "pubmed"])
    prepare()
    with threadpool_limits(1):
        for graph in parser.parse_args().graphs:
            report(graph, load(graph, DataOptions(), seed=0).problem)
