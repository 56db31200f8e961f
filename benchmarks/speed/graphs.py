"""An epoch of Chemprop's default network, there and here, each on one thread."""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy.graphs import JOBS
from benchmarks.speed.timing import beside, egnas_clock, least_readings, one_thread
from egnas.core.genome import Layer
from egnas.core.pooled_genome import PooledNetwork
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, profile_of
from egnas.strategies.recipes import pooled_recipes

DENSE = Layer("none", "sum", "relu", 1, 300, 0.0)
# Chemprop's two steps share one matrix. Here each has its own, which is no less work.
STEPS = [replace(DENSE, attention="const", residual="initial")] * 2
SAME = PooledNetwork((DENSE, *STEPS, DENSE), 1e-3, 0, messages="directed", embedding=300, batch=64)
PEER = Path(__file__).parents[1] / "peers/chemprop_epoch.py"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/")
    parser.add_argument("python", help="one that has Chemprop")
    parser.add_argument("--jobs", nargs="+", default=["bbbp", "lipophilicity"])
    arguments = parser.parse_args()
    for name in arguments.jobs:
        job = JOBS[name](arguments.data, 0)
        table = job.table.set_axis(["smiles", "label"], axis=1)
        dataset = load(options=DataOptions(molecules=table), workers=2)
        with tempfile.TemporaryDirectory() as folder:
            table.assign(split=np.array(dataset.split)).to_csv(path := Path(folder, "data.csv"))
            theirs = float(subprocess.check_output([arguments.python, PEER, path]))
        first = next(pooled_recipes(profile_of(dataset.problem))).genome
        genomes = {"the same network": SAME, "the first recipe": first}
        with one_thread():
            trainer = Trainer(dataset.problem)
            clocks = {title: egnas_clock(each, trainer, 2) for title, each in genomes.items()}
            for title, ours in least_readings(clocks, 2).items():
                print(f"{name}, {title}: {beside(ours, 'Chemprop', theirs)}", flush=True)


if __name__ == "__main__":
    main()
