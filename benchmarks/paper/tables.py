"""The tables and figures of `docs/paper.md`, from `results.jsonl` alone."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.paper.authors import SWITCHES
from benchmarks.paper.runs import (
    AT_EQUAL_TIME,
    EGNAS,
    IN_FULL,
    RESULTS,
    SEEDS,
    TOGETHER,
    read_results,
)
from egnas.report.comparison import markdown

# The paper's top five on each graph. Its ablations and rivals have their full budgets.
PAPER = {
    EGNAS: (83.80, 73.90, 79.50),
    "no-sharing": (82.70, 72.68, 78.00),
    "full-sharing": (81.92, 72.90, 78.50),
    "separate": (83.08, None, 78.16),
    "genetic-gnn": (83.00, 73.12, 78.20),
    "graphnas": (82.26, 69.46, 76.94),
    "sane": (79.12, 67.84, 76.29),
    "gcn": (81.18, 72.04, 78.82),
    "gat": (82.98, 71.40, 77.98),
}
# Each says that EGNAS is more accurate than another method.
CLAIMS = {
    "Evolution beats random search": "random",
    "Inherited weights beat none": "no-sharing",
    "Inherited weights beat full sharing": "full-sharing",
    "Half epochs raise accuracy": "no-half-epochs",
    "Combined search beats separate": "separate",
    **{f"EGNAS beats `{name}`": name for name in ("genetic-gnn", "graphnas", "sane", "gcn", "gat")},
}
FEWEST_SEEDS = 3


def results_of(path):
    """By graph, method and seed. `work` is the CPU time in units, which any machine shares."""
    runs = pd.DataFrame(read_results(path).values()).set_index(["graph", "method", "seed"])
    return runs.assign(work=runs["seconds"] / runs["unit"]).sort_index()


def paired(runs, graph, first, second, key):
    """The mean of `first` less `second`, its 95% t margin, and the seeds, if they are enough."""
    values = runs[key].unstack("method").reindex(columns=[first, second])
    gaps = (values[first] - values[second]).dropna()
    gaps = gaps[gaps.index.get_level_values("graph") == graph]
    if len(gaps) < FEWEST_SEEDS:
        return None
    return gaps.mean(), stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1), len(gaps)


def in_words(found):
    return "{:+.1f} ± {:.1f} ({})".format(*found).replace("-", "−") if found else ""


def verdict(found):
    if not found:
        return "Not yet measured"
    mean, margin, _ = found
    return (
        f"{_word(mean, margin) or f'Under {mean + margin:.1f} points, if any'}: {in_words(found)}"
    )


def time_verdict(found):
    """From the logarithms of the times."""
    if not found:
        return verdict(found)
    mean, margin, seeds = found
    low, ratio, high = np.exp([mean - margin, mean, mean + margin])
    word = _word(mean, margin) or f"Under {high:.1f}×, if any"
    return f"{word}: {ratio:.2f}×, from {low:.2f} to {high:.2f} ({seeds})"


def _word(mean, margin):
    return "Holds" if mean > margin else "Does not hold" if mean < -margin else None


def verdicts(runs):
    graphs, rows = [each for each in SEEDS if each in runs.index], {}
    for claim, method in CLAIMS.items():
        rows[claim] = [verdict(paired(runs, graph, EGNAS, method, "test")) for graph in graphs]
    timed = runs.assign(work=np.log(runs["work"]))
    for what, method in (("Inherited weights", "no-sharing"), ("Half epochs", "no-half-epochs")):
        found = (paired(timed, graph, method, EGNAS, "work") for graph in graphs)
        rows[f"{what} save time"] = [*map(time_verdict, found)]
    return pd.DataFrame(rows, graphs).T.reset_index(names="Claim")


def methods(runs, graph):
    own, rows = runs.loc[graph], []
    for method in (each for each in (*IN_FULL, *AT_EQUAL_TIME) if each in own.index):
        each, theirs = own.loc[method], dict(zip(SEEDS, PAPER.get(method, ()), strict=False))
        means = each.mean(numeric_only=True)
        rows.append(
            {
                "Method": f"`{method}`",
                "Seeds": str(len(each)),
                "Trainings": f"{means['trials']:,.0f}",
                "Seconds": f"{means['work'] * runs['unit'].median():,.0f}",
                "Times EGNAS's": f"{(each['work'] / own.loc[EGNAS, 'work']).mean():.1f}",
                "Validation": f"{means['validation']:.1f}",
                "Test": f"{means['test']:.1f}" + f" ± {each['test'].std():.1f}" * (len(each) > 1),
                "Top five": f"{means['top_five']:.1f}".replace("nan", ""),
                "The paper's": str(theirs.get(graph) or ""),
                "Less EGNAS's test": in_words(
                    method != EGNAS and paired(runs, graph, method, EGNAS, "test")
                ),
            }
        )
    return pd.DataFrame(rows)


def gap(runs):
    """What each difference of the authors' code adds, with the top five counted their way."""
    graphs = [each for each in SEEDS if each in runs.index]
    ours = runs.xs(EGNAS, level="method").groupby("graph")[["top_five", "survivors"]].mean()
    rows = {
        "The paper": [f"{dict(zip(SEEDS, PAPER[EGNAS], strict=True))[g]:.1f}" for g in graphs],
        "Our five distinct structures": [f"{ours['top_five'][g]:.1f}" for g in graphs],
        "Our five, where one survivor may take all": [
            f"{ours['survivors'][g]:.1f}" for g in graphs
        ],
    }
    for switch in (*SWITCHES, *TOGETHER):
        found = (paired(runs, graph, switch, EGNAS, "survivors") for graph in graphs)
        rows[f"`{switch}` adds"] = [in_words(each) or "Not yet measured" for each in found]
    return pd.DataFrame(rows, graphs).T.reset_index(names="Top five")


def draw(runs, graph, path):
    from matplotlib.figure import Figure

    own, figure = runs.loc[graph], Figure((11, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for number, method in enumerate(e for e in (*IN_FULL, *AT_EQUAL_TIME) if e in own.index):
        each, style = own.loc[method], {"color": f"C{number}", "ls": "-" if number < 10 else "--"}
        if method in (EGNAS, "no-half-epochs"):
            left.plot(np.mean([*each["by_generation"]], axis=0), label=method, **style)
        # As shares of EGNAS's time with that seed, since seeds differ severalfold in it.
        budgets = own.loc[EGNAS, "work"][each.index] * each["unit"]
        shares = np.geomspace(0.02, max((each["seconds"] / budgets).mean(), 1), 100)
        curves = []
        for points, budget in zip(each["by_time"], budgets, strict=True):
            seconds, scores = np.array(points).T
            curves.append(np.append(np.nan, scores)[seconds.searchsorted(shares * budget, "right")])
        if method == "auto":
            right.plot((each["seconds"] / budgets).mean(), each["test"].mean(), "k*", label=method)
        else:
            right.plot(shares, np.mean(curves, axis=0), label=method, **style)
    left.set(xlabel="generation", ylabel="best validation accuracy, %", title="Figure 5")
    best = own["test"].groupby("method").mean().max()
    right.set(xscale="log", ylim=(best - 9, best + 0.5), title="The best by validation so far")
    right.set(xlabel="CPU time, as a share of egnas-10's", ylabel="test accuracy, %")
    left.legend()
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    figure.savefig(path, dpi=90)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--figure", type=Path, help="a .png for Cora's; it needs matplotlib")
    arguments = parser.parse_args(argv)
    runs = results_of(arguments.results)
    tables = [verdicts(runs), *(methods(runs, e) for e in SEEDS if e in runs.index), gap(runs)]
    print(*(markdown(each).replace("\\`", "`") for each in tables), sep="\n\n")
    if arguments.figure:
        draw(runs, "cora", arguments.figure)


if __name__ == "__main__":
    main()
