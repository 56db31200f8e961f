"""The comparisons behind the EGNAS paper's Tables 4 to 8 and Figure 5, beside its own figures.

Run it again to go on where it stopped.
"""

import argparse
from pathlib import Path

import pandas as pd

import egnas
from egnas.api.settings import Settings
from egnas.report import comparison
from egnas.report.records import Run
from egnas.store.folder import SUMMARY, RunFolder

GRAPHS = ("cora", "citeseer", "pubmed")
METHODS = ("gcn", "gat", "graphnas", "sane", "genetic-gnn", "egnas", "egnas-10")
ABLATIONS = ("separate", "no-sharing", "full-sharing")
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
# On Cora, with half epochs and without.
FIGURE_MINUTES = {"egnas": 33.3, "no-half-epochs": 41.2}


def full_trials(method):
    return Settings(strategy="egnas" if method.endswith("sharing") else method).trial_limit


def run_cell(graph, method, arguments):
    most = arguments.cora_trials if graph == "cora" else arguments.other_trials
    most = arguments.egnas_trials if method == "egnas" else most
    limit = {"trials": most} if most and most < full_trials(method) else {}
    # The standard GAT has eight output heads on PubMed.
    heads = {"output_heads": 8} if (graph, method) == ("pubmed", "gat") else {}
    out = arguments.out / f"{graph}-{method}"
    options = {"seeds": arguments.seeds, "epochs": arguments.epochs, **limit, **heads}
    return egnas.compare(graph, strategies=[method], out=out, **options).to_dict("records")[0]


def beside(ours, theirs):
    return f"{ours} ({'–' if theirs is None else theirs})"


def in_words(row):
    def theirs(table):
        return table.get(row["method"], [None] * 3)[GRAPHS.index(row["graph"])]

    minutes, share = row["seconds"] / 60, row["candidates"] / full_trials(row["method"])
    millions, epoch, latency = theirs(COSTS) or [None] * 3
    five = comparison.percent(row["top_five"], row["top_five_deviation"])
    in_full = f"{minutes:.1f}" if share == 1 else f"{minutes / share:.0f}, extrapolated"
    return {
        "Graph": row["graph"],
        "Method": row["method"],
        "Trainings": f"{row['candidates']:,.0f} of {full_trials(row['method']):,}",
        "Seeds": str(row["seeds"]),
        "Test": comparison.percent(row["test"], row["test_deviation"]),
        "Top five": beside(five, theirs(ACCURACY)),
        "Minutes": f"{minutes:.1f}",
        "Minutes in full": beside(in_full, theirs(MINUTES)),
        "Parameters, M": beside(f"{row['parameters'] / 1e6:.2f}", millions),
        "Epoch, ms": beside(f"{row['epoch_ms']:.1f}", epoch),
        "Latency, ms": beside(f"{row['latency_ms']:.1f}", latency),
    }


def half_epochs_figure(arguments):
    out, methods = arguments.out / "half-epochs", [*FIGURE_MINUTES]
    limits = {"generations": arguments.figure_generations, "epochs": arguments.epochs}
    table = egnas.compare(
        "cora", strategies=methods, seeds=arguments.figure_seeds, out=out, **limits
    )
    for row in table.to_dict("records"):
        seeds = (f"seed-{seed}" for seed in range(arguments.figure_seeds))
        folders = (RunFolder(out / "cora" / row["method"] / seed) for seed in seeds)
        runs = [Run(folder.read(SUMMARY), folder.journal.records()) for folder in folders]
        _, scores = comparison.mean_best(runs, lambda trial: trial["generation"])
        yield {
            "Method": row["method"],
            "Budget": row["budget"],
            "Seeds": str(row["seeds"]),
            "Test": comparison.percent(row["test"], row["test_deviation"]),
            "Minutes (the paper's 50 generations)": beside(
                f"{row['seconds'] / 60:.1f}", FIGURE_MINUTES[row["method"]]
            ),
            "Best validation score by generation": " ".join(map(comparison.percent, scores)),
        }


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, epilog="0 trials: the paper's number.")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--methods", nargs="+", choices=ACCURACY, default=METHODS + ABLATIONS)
    parser.add_argument("--egnas-trials", type=int, default=0)
    parser.add_argument("--cora-trials", type=int, default=1020, help="for the other methods")
    parser.add_argument("--other-trials", type=int, default=60, help="on the other graphs")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--epochs", type=int, help="in place of each method's own")
    parser.add_argument("--figure-generations", type=int, default=5, help="the paper has 50")
    parser.add_argument("--figure-seeds", type=int, default=3, help="the paper has 10")
    parser.add_argument("--out", type=Path, default=Path("runs/paper"))
    arguments = parser.parse_args(argv)
    cells = ((graph, method) for graph in arguments.graphs for method in arguments.methods)
    rows = [in_words(run_cell(*cell, arguments)) for cell in cells]
    figure = [*half_epochs_figure(arguments)]
    print("Tables 4 to 8. The paper's figures, from a GPU, are in brackets.\n")
    print(comparison.markdown(pd.DataFrame(rows)))
    print(f"\nFigure 5, drawn in {arguments.out / 'half-epochs' / comparison.PAGE}\n")
    print(comparison.markdown(pd.DataFrame(figure)))


if __name__ == "__main__":
    main()
