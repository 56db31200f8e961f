"""The paper's Figure 5, and test accuracy against CPU time, from Cora's runs."""

import numpy as np

from benchmarks.paper.runs import AT_EQUAL_TIME, EGNAS, IN_FULL, on_one_device

METHODS = (*IN_FULL, *AT_EQUAL_TIME)


def draw(runs, path):
    from matplotlib.figure import Figure

    figure = Figure((12, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    by_generation(runs, left)
    by_time(runs.xs("cpu", level="device"), right)
    figure.savefig(path, dpi=90)


def style(method):
    number = METHODS.index(method)
    return {"color": f"C{number % 10}", "ls": "-" if number < 10 else "--"}


def by_generation(runs, axes):
    """The member that is best by validation, over the seeds that both methods have."""
    methods = [EGNAS, "no-half-epochs"]
    both = runs.loc[methods, ["by_generation", "test_by_generation"]].unstack("method").dropna()
    both = on_one_device(both)
    for method in methods:
        tests, color = np.array([*both["test_by_generation", method]]), style(method)["color"]
        validation = np.mean([*both["by_generation", method]], axis=0)
        mean, deviation = tests.mean(axis=0), tests.std(axis=0, ddof=1)
        axes.plot(mean, color=color, label=f"{method}, test ± deviation")
        axes.fill_between(range(len(mean)), mean - deviation, mean + deviation, fc=color, alpha=0.2)
        axes.plot(validation, ":", color=color, label=f"{method}, validation")
    axes.set(xlabel="generation", ylabel="accuracy, %", title=f"Cora: Figure 5 ({len(both)} seeds)")
    axes.set(ylim=(mean[-1] - 5, None))
    axes.legend(loc="lower right")


def by_time(runs, axes):
    """As shares of EGNAS's time with the same seed, since seeds differ severalfold in it."""
    for method in (each for each in METHODS if each in runs.index):
        own = runs.loc[method]
        budgets = runs.loc[EGNAS, "work"][own.index] * own["unit"]
        used, label = own["seconds"] / budgets, f"{method} ({len(own)})"
        if method == "auto":
            axes.plot(used.mean(), own["test"].mean(), "k*", markersize=10, label=label)
            continue
        # Just past the slowest seed's end, so that a curve ends at the table's figure.
        shares, curves = np.geomspace(0.02, 1.001 * max(*used, 1), 100), []
        for points, budget in zip(own["by_time"], budgets, strict=True):
            seconds, scores = np.array(points).T
            curves.append(np.append(np.nan, scores)[seconds.searchsorted(shares * budget, "right")])
        axes.plot(shares, np.mean(curves, axis=0), label=label, **style(method))
    best = runs["test"].groupby("method").mean().max()
    axes.set(xscale="log", ylim=(best - 9, best + 0.5), title="Cora: the best by validation so far")
    axes.set(xlabel="CPU time, as a share of egnas-10's", ylabel="test accuracy, %")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", title="seeds")
