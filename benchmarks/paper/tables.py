"""The tables of `docs/paper.md`, from `results.jsonl` alone."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.paper.authors import SWITCHES
from benchmarks.paper.figure import draw
from benchmarks.paper.runs import (
    AT_EQUAL_TIME,
    EGNAS,
    IN_FULL,
    RESULTS,
    on_one_device,
    read_results,
)
from egnas.report.comparison import markdown

# The paper's top five on each graph. Its ablations and rivals have their full budgets.
PAPER = {
    EGNAS: {"cora": 83.80, "citeseer": 73.90, "pubmed": 79.50},
    "no-sharing": {"cora": 82.70, "citeseer": 72.68, "pubmed": 78.00},
    "full-sharing": {"cora": 81.92, "citeseer": 72.90, "pubmed": 78.50},
    "separate": {"cora": 83.08, "pubmed": 78.16},
    "genetic-gnn": {"cora": 83.00, "citeseer": 73.12, "pubmed": 78.20},
    "graphnas": {"cora": 82.26, "citeseer": 69.46, "pubmed": 76.94},
    "sane": {"cora": 79.12, "citeseer": 67.84, "pubmed": 76.29},
    "gcn": {"cora": 81.18, "citeseer": 72.04, "pubmed": 78.82},
    "gat": {"cora": 82.98, "citeseer": 71.40, "pubmed": 77.98},
}
# The expected largest of ten normal draws, in deviations above their mean.
BEST_OF_TEN = 1.539
# Each says that EGNAS is more accurate than another method.
CLAIMS = {
    "Evolution beats random search": "random",
    "Inherited weights beat none": "no-sharing",
    "Inherited weights beat full sharing": "full-sharing",
    "Half epochs raise accuracy": "no-half-epochs",
    "Combined search beats separate": "separate",
    **{f"EGNAS beats `{name}`": name for name in ("genetic-gnn", "graphnas", "sane", "gcn", "gat")},
}
TIME_CLAIMS = {
    "Inherited weights save time": "no-sharing",
    "Half epochs save time": "no-half-epochs",
}
NAMES = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
FEWEST_SEEDS = 3
# `unit_seconds` on the machine of `docs/performance.md`.
UNIT = 0.35


def results_of(path):
    """By graph, method, device and seed. `work` is CPU time in units, which any machine shares."""
    runs = pd.DataFrame(read_results(path).values())
    runs = runs.set_index(["graph", "method", "device", "seed"])
    return runs.assign(work=runs["seconds"] / runs["unit"]).sort_index()


def paired(runs, graph, first, second, key):
    """The mean of `first` less `second`, its 95% t margin, and the seeds, if they are enough."""
    values = runs.loc[graph, key].unstack("method").reindex(columns=[first, second])
    gaps = (values[first] - values[second]).dropna()
    if gaps.empty or len(gaps := on_one_device(gaps)) < FEWEST_SEEDS:
        return None
    return gaps.mean(), stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1), len(gaps)


def signed(number):
    return f"{round(number, 1) + 0:+.1f}".replace("-", "−")


def in_words(found):
    return f"{signed(found[0])} ± {found[1]:.1f} ({found[2]})" if found else ""


def verdict(found):
    if not found:
        return ""
    mean, margin, _ = found
    return f"{_word(mean, margin) or f'Under {mean + margin:.1f}, if any'}: {in_words(found)}"


def accuracy_verdict(runs, graph, method):
    """By the winner's test accuracy, and by the paper's measure too where that says otherwise."""
    found, five = (paired(runs, graph, EGNAS, method, key) for key in ("test", "top_five"))
    if not five or (word := _word(*five[:2])) == _word(*found[:2]):
        return verdict(found)
    return f"{verdict(found)}; top five {(word or 'undecided').lower()}: {in_words(five)}"


def time_verdict(found):
    """From the logarithms of the times."""
    if not found:
        return ""
    mean, margin, seeds = found
    low, ratio, high = np.exp([mean - margin, mean, mean + margin])
    word = _word(mean, margin) or f"Under {high:.1f}×, if any"
    return f"{word}: {ratio:.1f}×, {low:.1f} to {high:.1f} ({seeds})"


def _word(mean, margin):
    return "Holds" if mean > margin else "Does not hold" if mean < -margin else None


def by_graph(runs, title, column):
    """`column` gives a graph's cells by the name of their row."""
    columns = {name: column(graph) for graph, name in NAMES.items() if graph in runs.index}
    return pd.DataFrame(columns).fillna("").reset_index(names=title)


def verdicts(runs):
    timed = runs.assign(work=np.log(runs["work"]))

    def column(graph):
        cells = {claim: accuracy_verdict(runs, graph, method) for claim, method in CLAIMS.items()}
        for claim, method in TIME_CLAIMS.items():
            cells[claim] = time_verdict(paired(timed, graph, method, EGNAS, "work"))
        ours = verdict(paired(runs, graph, "auto", EGNAS, "test"))
        return cells | {"Ours: the default search beats EGNAS": ours}

    return by_graph(runs, "Claim", column)


def methods(runs):
    """Three columns for each graph."""
    rows = {method: {} for method in (*IN_FULL, *AT_EQUAL_TIME)}
    for graph, method in product(NAMES, rows):
        if (graph, method) not in runs.index:
            continue
        own, theirs = runs.loc[graph, method], PAPER.get(method, {}).get(graph)
        each, seconds = on_one_device(own), own["work"].mean() * UNIT
        test, five = each["test"], each["top_five"].mean()
        rows[method] |= {
            (graph, f"{NAMES[graph]}: test"): f"{test.mean():.1f}"
            + f" ± {test.std():.1f}" * (len(each) > 1)
            + f" ({len(each)})",
            (graph, "Top five"): f"{five:.1f}".replace("nan", "")
            + (f" / {theirs:.1f}" if theirs else ""),
            (graph, "Trainings"): f"{each['trials'].mean():,.0f}"
            + (f" in {seconds:,.0f} s" if seconds > 0 else ""),
        }
    table = pd.DataFrame({f"`{name}`": row for name, row in rows.items() if row}).T
    return table.droplevel(0, axis=1).fillna("").reset_index(names="Method")


def gap(runs):
    """From our top five to the paper's, one cause at a time."""

    def column(graph):
        own, theirs = on_one_device(runs.loc[graph, EGNAS]), PAPER[EGNAS][graph]
        ours, counted = own["top_five"].mean(), own["survivors"]
        code = paired(runs, graph, "all-switches", EGNAS, "survivors")
        luck = BEST_OF_TEN * counted.std() if len(own) >= FEWEST_SEEDS else None
        left = theirs - counted.mean() - (code[0] if code else 0) - (luck or 0)
        return {
            "Our mean": f"{ours:.1f} ({len(own)})",
            "One survivor may fill all five places": signed(counted.mean() - ours),
            "The authors' code, all switches on": in_words(code),
            "The best of ten runs, not their mean": signed(luck) if luck is not None else "",
            "Left over": signed(left),
            "The paper": f"{theirs:.1f}",
            "Our best run, counted their way": f"{counted.max():.1f}",
        }

    return by_graph(runs, "Top five of EGNAS-10", column)


def switches(runs):
    rows = [
        (f"`{name}`", words, in_words(paired(runs, "cora", name, EGNAS, "survivors")))
        for name, words in SWITCHES.items()
    ]
    return pd.DataFrame(rows, columns=["Switch", "In the authors' code", "Alone, on Cora"])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--figure", type=Path, help="a .png for Cora's; it needs matplotlib")
    arguments = parser.parse_args(argv)
    runs = results_of(arguments.results)
    tables = [verdicts(runs), gap(runs), switches(runs), methods(runs)]
    print(*(markdown(each).replace("\\`", "`") for each in tables), sep="\n\n")
    if arguments.figure:
        draw(runs.loc["cora"], arguments.figure)


if __name__ == "__main__":
    main()
