"""What each part adds, in points of a blind guess's loss that it removes out of fold.

A gene is switched off in the portfolio's first trees and first perceptron, with all others on.
An estimator is taken out of the ensembles of the searches that `leads` has kept.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.jobs import JOBS
from benchmarks.accuracy.portfolio import column, problem_of
from egnas.core.genes import ESTIMATORS
from egnas.core.space import TABLE_SPACES
from egnas.model.ensemble import choose_weights, combined
from egnas.strategies.family import portfolio

SWITCHES = (
    "ranks",
    "extremes",
    "contrasts",
    "structural",
    "positional",
    "label_input",
    "residuals",
)
ON = {**dict.fromkeys(SWITCHES, True), "hops": 4, "label_hops": 16, "linear": "column", "bins": 4}
OFF = {**dict.fromkeys(SWITCHES, False), "hops": 1, "label_hops": 1, "linear": "none", "bins": 0}


def gains_of_genes(name, data, folder):
    gains = {}
    for estimator, genes in TABLE_SPACES.items():
        first = next(each for each in portfolio() if each.estimator == estimator)
        on = {gene: ON[gene] for gene in ON if gene in genes}
        whole = replace(first, **on | ({"linear": "start"} if estimator == "trees" else {}))
        cells = column(name, [whole, *(replace(whole, **{e: OFF[e]}) for e in on)], data, folder)
        for at, gene in enumerate(on, start=1):
            gains[f"{estimator}: {gene}"] = 100 * (cells.loss([at]) - cells.loss([0]))
    return gains


def gains_of_estimators(path, data):
    """Half of the rows choose each ensemble, and the other half judge it."""
    record, logits = json.loads(path.read_text()), dict(np.load(path.with_suffix(".npz")))
    problem = problem_of(record["job"], data, record["seed"], record["folds"])
    task, labels = problem.task, problem.held_out.labels[problem.stored_rows]
    halves = np.array_split(np.random.default_rng(0).permutation(len(labels)), 2)

    def loss(kinds, most=None):
        losses = []
        for rows, others in (halves, halves[::-1]):
            own = [each for name, each in logits.items() if name.startswith(kinds)]
            own.sort(key=lambda each: task.loss(each[rows], labels[rows]))
            weights = choose_weights(task, [e[rows] for e in own[:most]], labels[rows], bool)
            losses.append(task.loss(combined(weights, own[:most])[others], labels[others]))
        return 100 * np.mean(losses) / problem.blind_loss()

    whole = loss(ESTIMATORS)
    gains = {e: loss(tuple({*ESTIMATORS} - {e})) - whole for e in ESTIMATORS}
    gains |= {"both tables": loss(("network",)) - whole, "ensemble": loss(ESTIMATORS, 1) - whole}
    return {"job": record["job"], **gains}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heterophily, regression and tables")
    parser.add_argument("--leads", type=Path, default=Path("runs/leads"))
    parser.add_argument("--results", type=Path, default=Path("runs/portfolio"))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    searches = sorted(arguments.leads.glob("*-default-60.json"))
    with ProcessPoolExecutor() as pool:
        genes = pool.map(
            partial(gains_of_genes, data=arguments.data, folder=arguments.results), JOBS
        )
        kinds = pool.map(partial(gains_of_estimators, data=arguments.data), searches)
        tables = [pd.DataFrame(genes, index=[*JOBS])]
        tables += [pd.DataFrame(kinds).groupby("job").mean()] if searches else []
    print(
        pd.concat(tables, axis=1)
        .agg(["mean", "min", "max", "idxmax"])
        .T.to_string(float_format="{:.2f}".format)
    )


if __name__ == "__main__":
    main()
