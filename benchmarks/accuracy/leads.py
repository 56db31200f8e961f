"""The lead of a search over boosted trees on neighbour averages, on the same blanked rows.

Run it again to go on where it stopped. Each search's out-of-fold logits are kept too.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

import egnas
from benchmarks.accuracy.jobs import JOBS, rows_of
from egnas.core.job import HELD_OUT
from egnas.store.folder import RunFolder
from egnas.strategies.auto import Auto
from egnas.strategies.catalogue import STRATEGIES


class RandomDraws(Auto):
    """After the same founders, it draws from the same spaces, whatever the results."""

    def _child(self, family):
        for _ in range(200):
            genome = family.space.sample(self._random)
            if family.is_allowed(genome) and family.is_affordable(genome):
                return self._job(family, genome)
        return super()._child(family)


STRATEGIES["draws"] = replace(STRATEGIES["auto"], build=RandomDraws)
VARIANTS = {
    "default": {},
    "first-eight": {"trials": 8},
    "random-draws": {"strategy": "draws"},
    "no-refit": {"refit": False},
    "no-folds": {"folds": 1},
    "no-trees": {"genes": {"estimator": ["perceptron", "network"]}},
    "no-perceptrons": {"genes": {"estimator": ["trees", "network"]}},
    "no-networks": {"genes": {"estimator": ["trees", "perceptron"]}},
    "networks-alone": {"genes": {"estimator": ["network"]}},
}


def score(rows, answers):
    true = rows.labels[rows.hidden]
    return 100 * (r2_score if true.dtype.kind == "f" else roc_auc_score)(true, answers)


def run_peer(rows, path):
    answers = runpy.run_path(path)["for_nodes"](rows.matrix(), rows.edges, rows.labels, rows.hidden)
    return {"score": score(rows, answers)}


def run_search(rows, options, kept):
    with tempfile.TemporaryDirectory() as out:
        run = egnas.search(**rows.tables(), label="label", out=out, quiet=True, **options)
        store = RunFolder(run.folder).weights
        kinds = {trial["id"]: trial["genome"].get("estimator", "network") for trial in run.trials}
        ids = sorted(store.job_ids() & kinds.keys())
        np.savez(kept, **{f"{kinds[at]}-{at}": store.tensor(at, HELD_OUT) for at in ids})
    answers = run.predictions["p_yes" if "p_yes" in run.predictions else "prediction"]
    facts = {key: run.summary[key] for key in ("trials", "converged", "out_of_fold", "members")}
    if "low" in run.predictions:
        is_inside = (run.predictions["low"] <= rows.labels) & (
            rows.labels <= run.predictions["high"]
        )
        facts["covered"] = 100 * is_inside[rows.hidden].mean()
    return {
        "score": score(rows, answers[rows.hidden]),
        "folds": run.summary["settings"]["folds"],
        **facts,
    }


def print_tables(records):
    table = pd.DataFrame(records).set_index(["job", "seed"])
    table["method"] = table["variant"] + ", " + table["limit"].astype(str) + " s"
    searches = table[table["variant"] != "peer"].copy()
    searches["lead"] = searches["score"] - table.loc[table["variant"] == "peer", "score"].reindex(
        searches.index
    )
    leads = searches.pivot(columns="method", values="lead")
    by_job = leads.groupby("job", sort=False).mean()
    by_kind = by_job.groupby(lambda job: JOBS[job].kind).mean()
    print(pd.concat([by_job, by_kind]).round(2).to_string(), end="\n\n")
    print(searches.groupby("method")["seconds"].agg(["count", "mean", "max"]).round(1), end="\n\n")
    if "covered" in searches:
        print(
            searches.groupby("method")["covered"].agg(["count", "mean", "min", "max"]).round(1),
            end="\n\n",
        )
    for method, rival in product(leads.filter(like="default"), leads):
        if method != rival and len(gaps := (leads[method] - leads[rival]).dropna()) > 1:
            margin = stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1)
            print(
                f"{method} less {rival}: {gaps.mean():+.2f} ± {margin:.2f} over {len(gaps)} pairs"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds heterophily, regression and tables")
    parser.add_argument("peer", help="a Python file with for_nodes(x, edges, y, hidden)")
    parser.add_argument("--jobs", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--variants", nargs="+", default=["default"], choices=VARIANTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", type=int, default=60, help="in seconds")
    parser.add_argument("--results", type=Path, default=Path("runs/leads"))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for seed, job, variant in product(
        range(arguments.seeds), arguments.jobs, ["peer", *arguments.variants]
    ):
        limit = 0 if variant == "peer" else arguments.time
        if (path := arguments.results / f"{job}-{seed}-{variant}-{limit}.json").exists():
            continue
        rows, started = rows_of(JOBS[job], seed, arguments.data), time.perf_counter()
        if variant == "peer":
            found = run_peer(rows, arguments.peer)
        else:
            options = {"time": limit, "seed": seed, **VARIANTS[variant]}
            found = run_search(rows, options, path.with_suffix(".npz"))
        seconds = time.perf_counter() - started
        cell = {"job": job, "seed": seed, "variant": variant, "limit": limit, "seconds": seconds}
        path.write_text(json.dumps(cell | found))
        print(f"{path.stem}: {found['score']:.2f} in {seconds:.1f} s", file=sys.stderr)
    print_tables(
        [json.loads(path.read_text()) for path in sorted(arguments.results.glob("*.json"))]
    )


if __name__ == "__main__":
    main()
