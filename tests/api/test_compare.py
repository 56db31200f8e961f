"""Comparisons: their tables, their page, and going on with one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from search_cases import QUICK, journal, tables

import egnas
from egnas.report import comparison
from egnas.report.records import Run

NAME = "=a|<b>.csv"
OPTIONS = {"nodes": NAME, "edges": "edges.csv", "label": "topic", "split_column": "part"}
OPTIONS |= {"strategies": "egnas,no-sharing", "seeds": 2, "workers": 1}
OPTIONS |= {name: value for name, value in QUICK.items() if name != "strategy"}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    for name, table in zip((NAME, "edges.csv"), tables(), strict=True):
        table.to_csv(folder / name, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, egnas.compare(**OPTIONS)


@pytest.fixture
def table(compared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(compared[0], tmp_path, dirs_exist_ok=True))
    return compared[1]


def run_of(method, seed):
    return Path("comparison", NAME, method, f"seed-{seed}")


def test_the_table_sums_up_the_runs(table):
    assert table["method"].tolist() == ["egnas", "no-sharing"]
    for row in table.to_dict("records"):
        runs = [json.loads((run_of(row["method"], s) / "summary.json").read_text()) for s in (0, 1)]
        scores = [run["test"] for run in runs]
        assert (row["test"], row["test_deviation"]) == pytest.approx(
            (np.mean(scores), np.std(scores, ddof=1))
        )
        assert row["top_five"] == pytest.approx(np.mean([r["top_five"]["test_mean"] for r in runs]))
        assert (row["candidates"], row["seeds"], row["budget"]) == (12, 2, "2 generations")
        inherits = any(any(trial["inherited"]) for trial in journal(run_of(row["method"], 0)))
        assert inherits == (row["method"] == "egnas")


def test_a_files_name_stays_text_in_every_output(table):
    assert pd.read_csv("comparison/results.csv")["graph"].tolist() == ["'" + NAME] * 2
    assert r"| =a\|\<b\>.csv |" in Path("comparison/results.md").read_text()
    page = Path("comparison/results.html").read_text()
    page = page[: page.index("<script>")]
    assert "<b>" not in page and page.count('"name": "no-sharing"') == 2


def test_it_goes_on_where_it_stopped(table):
    kept, cut = (run_of(*cell) / "trials.jsonl" for cell in [("egnas", 0), ("no-sharing", 0)])
    before, first_lines = kept.read_text(), cut.read_text().splitlines(keepends=True)[:5]
    cut.write_text("".join(first_lines))
    (cut.parent / "report.html").unlink()
    shutil.rmtree(run_of("no-sharing", 1))
    again = egnas.compare(**OPTIONS)
    assert kept.read_text() == before and cut.read_text().startswith("".join(first_lines))
    steady = ["validation", "test", "top_five", "epochs", "parameters"]
    pd.testing.assert_frame_equal(again[steady], table[steady])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"generations": 3}, "`generations` cannot change"),
        ({"strategies": "egnas,best"}, "cannot hold 'best'"),
        ({"strategies": ""}, "cannot hold"),
        ({"strategy": "egnas"}, "`strategies`"),
        ({"seeds": 0}, "`seeds`"),
        ({"out": "mine"}, "would overwrite"),
        ({"edges": "fewer.csv"}, "the edges"),
    ],
)
def test_bad_or_changed_input_is_refused(table, options, message):
    Path("mine").mkdir()
    Path("mine/results.csv").touch()
    tables()[1][:99].to_csv("fewer.csv", index=False)
    with pytest.raises(egnas.InputError, match=message):
        egnas.compare(**OPTIONS | options)


@pytest.mark.parametrize(
    ("later", "message"),
    [("dss", "after a comma"), ("no-sharing", "after a comma"), ("lost.npz", "lost.npz")],
)
def test_a_later_graph_is_refused_before_any_search(tmp_path, later, message):
    with pytest.raises(egnas.InputError, match=message):
        egnas.compare("digits", later, strategies="gcn", trials=1, epochs=1, out=tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_curve_is_the_mean_of_each_seeds_best_so_far():
    def run(*points):
        trials = [{"id": at, "at": x, "score": y} for at, (x, y) in enumerate(points)]
        return Run({"best_trial": 0, "members": []}, trials)

    runs = [run((1, 0.2), (3, 0.6), (4, 0.1)), run((2, 0.4), (5, None), (6, 0.8))]
    places, scores = comparison.mean_best(runs, lambda trial: trial["at"])
    assert (places.tolist(), scores.tolist()) == ([2, 3, 4, 6], pytest.approx([0.3, 0.5, 0.5, 0.7]))


def test_the_command_takes_graphs_then_the_options_of_search(planetoid, tmp_path):
    command = "compare cora citeseer --strategies gcn --seeds 1 --trials 2 --epochs 2 --quiet"
    arguments = [sys.executable, "-m", "egnas", *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == (tmp_path / "comparison/results.md").read_text()
    assert "| cora | gcn | 2 trials | 1 |" in done.stdout and "| citeseer |" in done.stdout
