"""Runs and models as each format stored them. A folder here is added, and never changed.

Each holds its data, a run of `egnas-10` that can go on, and the results of a run of `auto`.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import egnas
from egnas.api.report import rewrite_report
from egnas.model import file
from egnas.store import folder

HERE = Path(__file__).parent
DATA = {"nodes": "nodes.csv", "edges": "edges.csv", "quiet": True}


@pytest.fixture(params=range(1, max(folder.FORMAT, file.FORMAT) + 1), autouse=True)
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / str(request.param), tmp_path, dirs_exist_ok=True))


@pytest.mark.parametrize("run", ["egnas-10", "auto"])
def test_its_models_predict_what_they_did(run):
    stored = pd.read_csv(f"{run}/predictions.csv", dtype={"id": str}).drop(columns="split")
    scored = egnas.load(f"{run}/model.egnas").predict(**DATA)
    assert scored["id"].tolist() == stored["id"].tolist()
    assert scored["prediction"].tolist() == stored["prediction"].str.lstrip("'").tolist()
    pd.testing.assert_frame_equal(
        *(each.filter(regex="^p_") for each in (scored, stored)), atol=1e-5, check_dtype=False
    )


@pytest.mark.parametrize("run", ["egnas-10", "auto"])
def test_its_runs_give_a_report(run):
    assert "Leaderboard" in rewrite_report(Path(run)).read_text()


def test_its_run_goes_on():
    before = folder.RunFolder(Path("egnas-10")).journal.records()
    run = egnas.resume("egnas-10", **DATA, trials=len(before) + 4)
    assert run.trials[:-4] == before
    assert run.summary["validation"] >= max(trial["score"] for trial in before)
