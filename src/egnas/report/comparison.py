"""The results of `egnas compare`, as a table, as Markdown and as a page."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from egnas.model.predictions import write_table
from egnas.report import text
from egnas.report.charts import score_axis
from egnas.report.figures import axis, figure, line, plain
from egnas.report.page import environment
from egnas.report.records import Record, Run, fitness
from egnas.store.files import check_replaceable, replacing
from egnas.tasks import METRICS

# By graph and method, a run for each seed.
type Cells = dict[tuple[str, str], list[Run]]
CSV, MARKDOWN, PAGE = FILES = "results.csv", "results.md", "results.html"
# By which an earlier comparison's files are known.
MARKS = {
    CSV: b"graph,method,metric,budget,seeds,",
    MARKDOWN: b"| Graph | Method | Budget | Seeds |",
    PAGE: b"<title>egnas comparison</title>",
}
CURVE_POINTS = 200
# The axis starts where the weakest method was after this share of its run.
EARLY_SHARE = 0.1


def check_writable(folder: Path) -> None:
    for name, mark in MARKS.items():
        check_replaceable(folder / name, partial(_holds, mark), "the result of a comparison")


def _holds(mark: bytes, file: Path) -> bool:
    return mark in file.read_bytes()


def write(folder: Path, cells: Cells) -> None:
    check_writable(folder)
    rows = table(cells)
    write_table([rows], folder / CSV)
    graphs = {
        graph: {method: runs for (name, method), runs in cells.items() if name == graph}
        for graph, _ in cells
    }
    plots = {graph: (by_time(methods), by_generation(methods)) for graph, methods in graphs.items()}
    page = environment().get_template("comparison.html")
    html = page.render(rows=in_words(rows), plots=plots)
    for name, contents in ((MARKDOWN, markdown(in_words(rows)) + "\n"), (PAGE, html)):
        with replacing(folder / name) as scratch:
            scratch.write_text(contents, encoding="utf-8", errors="replace")


def table(cells: Cells) -> pd.DataFrame:
    """Means over the seeds. One seed has no deviation, and a graph without test nodes no test."""
    rows = []
    for (graph, method), runs in cells.items():
        figures = pd.DataFrame(map(_figures, runs), dtype=float)
        names = {"graph": graph, "method": method, "metric": runs[0].summary["metric"]}
        row = {**names, "budget": _budget(runs[0]), "seeds": len(runs), **figures.mean()}
        rows.append(row | {"test_deviation": figures["test"].std()})
    unordered = pd.DataFrame(rows)
    columns = [*unordered.columns.drop("test_deviation")]
    columns.insert(columns.index("test") + 1, "test_deviation")
    return unordered[columns].sort_values("graph", kind="stable", ignore_index=True)


def in_words(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Graph": row["graph"],
            "Method": row["method"],
            "Budget": row["budget"],
            "Seeds": str(row["seeds"]),
            "Metric": row["metric"],
            "Test, %": _figure(row, "test"),
            "Validation (chose the model, so optimistic), %": _figure(row, "validation"),
            "Top five, %": _figure(row, "top_five"),
            "Search": text.duration(row["seconds"]),
            "Candidates": f"{row['candidates']:,.0f}",
            "Epochs": f"{row['epochs']:,.0f}",
            "Parameters": text.compact(row["parameters"]),
            "An epoch": text.milliseconds(row["epoch_ms"]),
            "Latency": text.milliseconds(row["latency_ms"]),
        }
        for row in rows.to_dict("records")
    )


def _figure(row: dict[Any, Any], name: str) -> str:
    mean, deviation = row[name], row.get(f"{name}_deviation", np.nan)
    if not METRICS[row["metric"]].is_error or np.isnan(mean):
        return percent(mean, deviation)
    spread = "" if np.isnan(deviation) else f" ± {text.score(deviation)}"
    return f"{text.score(mean)}{spread} (not in %)"


def percent(mean: float, deviation: float = np.nan) -> str:
    if np.isnan(mean):
        return text.ABSENT
    return f"{100 * mean:.1f}" + ("" if np.isnan(deviation) else f" ± {100 * deviation:.1f}")


def markdown(words: pd.DataFrame) -> str:
    def line(cells: list[str]) -> str:
        # A file's name must stay text.
        plain = (re.sub(r"([\\|<>\[\]*_`&])", r"\\\1", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(plain)} |"

    head = [line([*words.columns]), "|---" * words.shape[1] + "|"]
    return "\n".join(head + [line(row) for row in words.to_numpy().tolist()])


def by_time(methods: dict[str, list[Run]]) -> Record:
    end = max(trial["elapsed"] for runs in methods.values() for run in runs for trial in run.trials)
    length, unit = text.time_unit(end)
    return _best_so_far(methods, lambda trial: trial["elapsed"] / length, axis(f"time ({unit})"))


def by_generation(methods: dict[str, list[Run]]) -> Record:
    last = max(each["generation"] for runs in methods.values() for r in runs for each in r.trials)
    x = axis("generation", dtick=1 + last // 6)
    return _best_so_far(methods, lambda trial: trial["generation"], x)


def mean_best(runs: list[Run], place: Callable[[dict], float]) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the runs of the best score so far, from where all of them have one."""
    trials = [np.array(sorted((place(t), fitness(t)) for t in run.scored)).T for run in runs]
    places = np.unique(np.concatenate([own for own, _ in trials]))
    places = places[places >= max(own[0] for own, _ in trials)]
    places = places[np.unique(np.linspace(0, len(places) - 1, CURVE_POINTS).astype(int))]
    best = [
        np.maximum.accumulate(scores)[own.searchsorted(places, "right") - 1]
        for own, scores in trials
    ]
    return places, np.mean(best, axis=0)


def _best_so_far(
    methods: dict[str, list[Run]], place: Callable[[dict], float], x: Record
) -> Record:
    traces, shown = [], []
    for number, (name, runs) in enumerate(methods.items()):
        places, scores = (each.tolist() for each in mean_best(runs, place))
        # Steps of the golden angle keep any number of hues apart.
        colour = f"hsl({(218 + 137 * number) % 360}, 65%, {50 - 12 * (number // 5 % 2)}%)"
        end = {"size": [0] * (len(places) - 1) + [8], "opacity": 1}
        traces.append(
            line(places, scores, colour, "hv", name=plain(name), mode="lines+markers", marker=end)
        )
        shown += scores[int(EARLY_SHARE * len(scores)) :]
    return figure(traces, x | {"rangemode": "tozero"}, score_axis(runs[0], shown), showlegend=True)


def _figures(run: Run) -> dict[str, float | None]:
    summary, five, winner = run.summary, run.summary["top_five"], run.summary["best_single"]
    return {
        "validation": summary["validation"],
        "test": summary["test"],
        "top_five": five["test_mean"],
        "top_five_deviation": five["test_deviation"],
        "seconds": summary["seconds"],
        "candidates": summary["trials"],
        "epochs": summary["epochs"],
        "parameters": winner["parameters"],
        "epoch_ms": 1000 * run.winner["seconds"] / run.winner["epochs"],
        "latency_ms": winner["latency_ms"],
    }


def _budget(run: Run) -> str:
    settings = run.summary["settings"]
    limits = [text.duration(settings["time"])] if settings["time"] else []
    for name, noun in (("trials", "trial"), ("generations", "generation")):
        if settings[name] is not None:
            limits.append(text.count(settings[name], noun))
    return ", ".join(limits)
