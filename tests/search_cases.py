"""A fake fitness and a small made-up graph, for the tests of the search."""

import json
import zlib

import numpy as np
import pandas as pd

from egnas.core.architecture import AGGREGATORS, architecture
from egnas.core.genes import MERGES
from egnas.core.job import Result
from egnas.core.profile import Profile, Reach
from egnas.estimators.catalogue import cost_of, parameters_of
from egnas.strategies.base import Trial
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.settings import StrategySettings

# Settings under which a real search takes about a second.
QUICK = {
    "strategy": "egnas-10",
    "population": 4,
    "generations": 2,
    "epochs": 12,
    "genes": {"heads": [1, 2], "units": [4, 8], "learning_rate": [0.01, 0.05]},
    "quiet": True,
}
QUICK_AUTO = {"population": 4, "trials": 20, "epochs": 15, "quiet": True}
TOPICS = np.array(["art", "=sum(a1)", "sport"])
PROFILE = Profile(
    features=30,
    outputs=3,
    count_parameters=parameters_of,
    pass_cost=cost_of,
    entries=None,
    directed=False,
    label_rate=0.3,
    homophily=0.7,
    whole=Reach(1000, 5000),
    around_train=(Reach(300, 1500), Reach(1000, 5000)),
    around_validation=(Reach(200, 1000), Reach(1000, 5000)),
)


def settings_for(name, **given):
    """With the strategy's own defaults, but in the paper's space."""
    return StrategySettings(**{**STRATEGIES[name].defaults, "space": "paper", **given})


def result_of(job, score):
    status, loss = ("failed", None) if score is None else ("ok", 1 - score)
    chosen = None
    if job.supernet_epochs:
        names = [[*AGGREGATORS][(job.id + at) % 9] for at in range(len(job.genome.layers) - 2)]
        chosen = architecture(names, [True] * len(names), MERGES[job.id % 6])
    if job.candidates:
        # The supernet prefers the names that come first in the alphabet.
        *names, merge = map(min, job.candidates)
        chosen = architecture(names, [True] * len(names), merge)
    return Result(job.id, status, score, loss, job.epochs, 1, 10, 0.0, chosen=chosen)


def arbitrary_fitness(job):
    """Fixed by the job, and unrelated to anything else. One job in eleven fails."""
    number = zlib.crc32(repr((job.id, job.genome.to_dict(), job.epochs, job.donors)).encode())
    return None if number % 11 == 0 else number % 50 / 50


def drive(strategy, count, fitness=arbitrary_fitness):
    """Run a strategy for so many trials, and return them."""
    trials = []
    while len(trials) < count:
        jobs = strategy.ask()
        assert jobs
        for job in jobs:
            trials.append(Trial.of(job, result_of(job, fitness(job))))
            strategy.tell(trials[-1].result)
    return trials[:count]


def tables(count=120):
    """Nodes and edges of three communities, with a split and some unlabelled nodes."""
    random = np.random.default_rng(0)
    group = np.arange(count) % 3
    part = np.array(["train", "train", "validation", "test", ""])[np.arange(count) % 5]
    nodes = pd.DataFrame(
        {
            "id": [f"{number:03}" for number in range(count)],
            "height": (group + random.normal(0, 0.8, count)).round(3),
            "width": ((group == 1) + random.normal(0, 0.5, count)).round(3),
            "colour": random.choice(["red", "green", "blue"], count),
            "topic": np.where(part == "", None, TOPICS[group]),
            "part": np.where(part == "", None, part),
        }
    )
    sources = random.integers(count, size=4 * count)
    targets = (sources + 3 * random.integers(1, count // 3, len(sources))) % count
    ids = nodes["id"].to_numpy()
    return nodes, pd.DataFrame({"source": ids[sources], "target": ids[targets]})


def accuracy(predictions, nodes, part):
    chosen = nodes["part"] == part
    return (predictions["prediction"][chosen] == nodes["topic"][chosen]).mean()


def journal(folder):
    return [json.loads(line) for line in (folder / "trials.jsonl").read_text().splitlines()]


def without_clock(records):
    return [{**record, "seconds": None, "elapsed": None} for record in records]


def planted(size=900, shares=(0.34, 0.33, 0.33), signal=0.5, alike=0.7, seed=0, first_id=1):
    """Classes that the column `a` hints at, and a share of the edges joins."""
    random = np.random.default_rng(seed)
    classes, ids = random.choice(len(shares), size, p=shares), first_id + np.arange(size)
    sources, targets = random.integers(size, size=(2, 3 * size))
    for number in range(len(shares)):
        rows = (classes[sources] == number) & (random.random(len(sources)) < alike)
        targets[rows] = random.choice(np.flatnonzero(classes == number), rows.sum())
    a, b = (random.normal(size=(2, size)) + np.outer([signal, 0], classes)).round(2)
    nodes = pd.DataFrame({"id": ids, "a": a, "b": b, "label": [f"c{each}" for each in classes]})
    return nodes, pd.DataFrame({"source": ids[sources], "target": ids[targets]})
