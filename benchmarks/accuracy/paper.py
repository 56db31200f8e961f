"""The comparisons behind the EGNAS paper's Tables 4 to 8 and Figure 5, beside its own figures.

Run it again to go on where it stopped.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import pandas as pd

import egnas
from egnas.api.compare import ABLATIONS
from egnas.pipeline.settings import Settings
from egnas.report import comparison
from egnas.report.records import Run
from egnas.store.folder import SUMMARY, RunFolder

GRAPHS = ("cora", "citeseer", "pubmed")
# For each graph. The paper gives no time for GCN and GAT, and `separate` ran out of memory once.
ACCURACY = {
    "gcn": (81.18, 72.04, 78.82),
    "gat": (82.98, 71.40, 77.98),
    "graphnas": (82.26, 69.46, 76.94),
    "sane": (79.12, 67.84, 76.29),
    "genetic-gnn": (83.00, 73.12, 78.20),
    "egnas": (83.70, 74.10, 79.40),
    "egnas-10": (83.80, 73.90, 79.50),
    "separate": (83.08, None, 78.16),
    "no-sharing": (82.70, 72.68, 78.00),
    "full-sharing": (81.92, 72.90, 78.50),
}
MINUTES = {
    "graphnas": (119.5, 153.3, 256.4),
    "sane": (39.1, 61.7, 40.2),
    "genetic-gnn": (862.9, 3937.8, 4378.1),
    "egnas": (33.3, 87.0, 91.9),
    "egnas-10": (9.1, 17.2, 44.4),
    "separate": (476.0, None, 1299.9),
    "no-sharing": (50.2, 67.5, 149.0),
    "full-sharing": (28.0, 33.7, 90.8),
    "no-half-epochs": (41.2, None, None),
}
# The winner's millions of parameters, and its milliseconds for an epoch and for inference.
COSTS = {
    "gcn": ((0.02, 4.64, 2.57), (0.06, 4.55, 2.52), (0.01, 4.39, 1.99)),
    "gat": ((0.09, 8.19, 3.15), (0.24, 8.70, 3.22), (0.03, 9.79, 3.15)),
    "graphnas": ((1.36, 9.95, 3.82), (7.53, 22.01, 9.28), (0.10, 7.32, 2.99)),
    "sane": ((0.73, 8.94, 3.07), (1.31, 10.66, 4.53), (0.04, 8.99, 3.14)),
    "genetic-gnn": ((0.14, 4.37, 1.38), (10.76, 42.19, 16.58), (0.05, 4.90, 1.51)),
    "egnas": ((0.10, 5.32, 1.45), (5.71, 21.74, 8.49), (0.20, 11.45, 3.83)),
    "egnas-10": ((0.38, 5.27, 1.52), (0.48, 7.78, 1.93), (0.52, 21.12, 8.13)),
}
METHODS = (*ACCURACY, "no-half-epochs")


def full_trials(method):
    return Settings(**ABLATIONS.get(method, {"strategy": method})).trial_limit


def comparisons(graph, arguments):
    """Each as the name of its folder, its methods and its options."""
    trials, seeds = arguments.other_trials, arguments.other_seeds
    if graph == "cora":
        trials, seeds = arguments.cora_trials, arguments.cora_seeds
    groups = defaultdict(list)
    for method in arguments.methods:
        if method != "no-half-epochs" or graph == "cora":
            limit = trials if 0 < trials < full_trials(method) else None
            # The standard GAT has eight output heads on PubMed.
            heads = 8 if (graph, method) == ("pubmed", "gat") else None
            own_seeds = min(seeds, arguments.sane_seeds) if method == "sane" else seeds
            groups[limit, heads, own_seeds].append(method)
    # A folder's page shows its latest comparison, so the largest comes last.
    for (limit, heads, count), methods in sorted(groups.items(), key=lambda each: len(each[1])):
        name = f"{graph}-{limit or 'full'}" + (f"-{heads}" if heads else "")
        yield name, methods, {"trials": limit, "seeds": count, "output_heads": heads}
    if arguments.full_seeds and "egnas" in groups.get((trials, None, seeds), []):
        yield f"{graph}-full", ["egnas"], {"seeds": arguments.full_seeds}


def beside(ours, theirs):
    return ours if theirs is None else f"{ours} ({theirs})"


def in_words(row):
    def theirs(table):
        return table.get(row["method"], [None] * 3)[GRAPHS.index(row["graph"])]

    minutes, in_full = row["seconds"] / 60, full_trials(row["method"])
    share = row["candidates"] / in_full
    millions, epoch, latency = theirs(COSTS) or [None] * 3
    return {
        "Method": row["method"],
        "Trainings": f"{row['candidates']:,.0f} of {in_full:,}",
        "Seeds": str(row["seeds"]),
        "Validation": comparison.percent(row["validation"]),
        "Test": comparison.percent(row["test"], row["test_deviation"]),
        "Top five": beside(comparison.percent(row["top_five"]), theirs(ACCURACY)),
        "Minutes": f"{minutes:.1f}",
        "In full": beside(
            f"{minutes:.1f}" if share == 1 else f"≈{minutes / share:,.0f}", theirs(MINUTES)
        ),
        "Parameters, M": beside(f"{row['parameters'] / 1e6:.2f}", millions),
        "Epoch, ms": beside(f"{row['epoch_ms']:.1f}", epoch),
        "Latency, ms": beside(f"{row['latency_ms']:.1f}", latency),
    }


def half_epochs_figure(folder, seeds):
    for method in ("egnas", "no-half-epochs"):
        folders = (RunFolder(folder / "cora" / method / f"seed-{seed}") for seed in range(seeds))
        runs = [Run(each.read(SUMMARY), each.journal.records()) for each in folders]
        generations, scores = comparison.mean_best(runs, lambda trial: trial["generation"])
        best = {
            f"{at:.0f}": comparison.percent(score)
            for at, score in zip(generations, scores, strict=True)
        }
        epochs = sum(run.summary["epochs"] for run in runs) / seeds
        yield {"Generation": method, **best, "Epochs": f"{epochs:,.0f}"}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, epilog="0 trials: the paper's number.")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--cora-trials", type=int, default=180)
    parser.add_argument("--cora-seeds", type=int, default=3)
    parser.add_argument("--other-trials", type=int, default=60, help="on CiteSeer and PubMed")
    parser.add_argument("--other-seeds", type=int, default=1)
    parser.add_argument("--sane-seeds", type=int, default=1, help="at most; it is the costliest")
    parser.add_argument("--full-seeds", type=int, default=1, help="further runs of egnas, in full")
    parser.add_argument("--epochs", type=int, help="in place of each method's own")
    parser.add_argument("--workers", type=int, default=1, help="the times depend on it")
    parser.add_argument("--out", type=Path, default=Path("runs/paper"))
    arguments = parser.parse_args(argv)
    shared, printed = {"epochs": arguments.epochs, "workers": arguments.workers}, []
    for graph in arguments.graphs:
        rows, figure = [], []
        for name, methods, options in comparisons(graph, arguments):
            out = arguments.out / name
            table = egnas.compare(graph, strategies=methods, out=out, **options, **shared)
            rows += map(in_words, table.to_dict("records"))
            if {"egnas", "no-half-epochs"} <= {*methods}:
                curves = pd.DataFrame(half_epochs_figure(out, options["seeds"]))
                title = f"Figure 5: the best validation score, drawn in {out / comparison.PAGE}"
                figure = [title, comparison.markdown(curves)]
        rows.sort(key=lambda row: METHODS.index(row["Method"]))
        printed += [graph, comparison.markdown(pd.DataFrame(rows)), *figure]
    print("The paper's figures, from a GPU, are in brackets. ≈ marks an extrapolated time.")
    print("", *printed, sep="\n\n")


if __name__ == "__main__":
    main()
