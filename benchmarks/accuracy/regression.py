"""Test R² of the default search, and how often its 90% interval holds the test label."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.search import measured_search

COUNTY = "county/nodes.csv", "county/edges.csv"
# Nodes, edges, and more options.
JOBS = {
    "election": (*COUNTY, []),
    "income": (*COUNTY, []),
    "unemployment": (*COUNTY, []),
    "median_house_value": ("california/nodes.csv.gz", "california/edges.csv.gz", []),
    "views": ("twitch_es/ES_target.csv", "twitch_es/ES_edges.csv", ["--id", "new_id"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds county, california and twitch_es")
    parser.add_argument("--labels", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", default="60s")
    arguments = parser.parse_args()
    print("| Label | Validation | Test R² | Each seed | Covered | Each seed |\n" + "|---" * 6 + "|")
    for label in arguments.labels:
        nodes, edges, more = JOBS[label]
        data = ["--nodes", arguments.folder / nodes, "--edges", arguments.folder / edges, *more]
        runs = [
            measured_search([*data, "--label", label, "--time", arguments.time, "--seed", str(n)])
            for n in range(arguments.seeds)
        ]
        cells = [label, f"{np.mean([each['validation'] for each in runs]):.3f}"]
        for figures in [each["test"] for each in runs], [r["errors"]["coverage"] for r in runs]:
            cells += [f"{np.mean(figures):.3f}", ", ".join(f"{each:.3f}" for each in figures)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
