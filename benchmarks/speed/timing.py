"""How the benchmarks time an epoch. A clock is a function that gives one reading, in seconds."""

import argparse
import time
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from egnas.core.job import Job
from egnas.estimators import prepare

PLANETOID = ("cora", "citeseer", "pubmed")
EGNAS_EPOCHS = 40
# A reading of a baseline lasts at least this long.
READING_SECONDS = 0.25


def timing_parser(description, graphs):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("graphs", nargs="*", default=graphs)
    parser.add_argument("--egnas-only", action="store_true", help="leave the baseline out")
    return parser


@contextmanager
def one_thread():
    prepare()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


def egnas_clock(genome, trainer, epochs=EGNAS_EPOCHS):
    """A reading is a whole short training, set-up included."""
    trainer.train(Job(0, genome, epochs=1), run_seed=0)  # Loads kernels and builds fields.

    def read():
        started = time.process_time()
        result, _ = trainer.train(Job(0, genome, epochs), run_seed=0)
        return (time.process_time() - started) / result.epochs

    return read


def baseline_clock(training):
    """Readings go on with one training, and leave its set-up and its first epoch out."""
    training.epoch()

    def read():
        started, count = time.process_time(), 0
        while (elapsed := time.process_time() - started) < READING_SECONDS:
            training.epoch()
            count += 1
        return elapsed / count

    return read


def least_readings(clocks, rounds):
    """Noise only ever adds time. Clocks take turns, so that a slow spell strikes them all."""
    readings = [{name: read() for name, read in clocks.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in readings) for name in clocks}


def beside(ours, baseline, theirs):
    egnas = f"egnas {ours * 1e3:6.2f} ms"
    if theirs is None:
        return egnas
    return f"{baseline} {theirs * 1e3:7.1f} ms, {egnas}: {theirs / ours:5.1f}× faster"
