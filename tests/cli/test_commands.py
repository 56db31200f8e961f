"""The commands, called as the `egnas` script calls them."""

import io
import json
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import typer
from search_cases import journal, tables

from egnas.cli import app, main
from egnas.cli.live import showing_progress
from egnas.pipeline.progress import Status
from egnas.pipeline.settings import DATA_OPTIONS, Settings
from egnas.store.folder import LOCK

DATA = "--nodes nodes.csv --edges edges.csv"
LABELS = "--label topic --split-column part"


def in_new_process(command, folder):
    arguments = [sys.executable, "-m", "egnas", *command.split()]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    for name, table in zip(("nodes.csv", "edges.csv"), tables(), strict=True):
        table.to_csv(folder / name, index=False)
    (folder / "small.toml").write_text("epochs = 99\n[genes]\nheads = [1]\nunits = [8]\n")
    settings = "--population 4 --trials 7 --epochs 8 --no-half-epochs --config small.toml"
    done = in_new_process(f"search {DATA} {LABELS} --strategy egnas {settings} --out run", folder)
    return SimpleNamespace(folder=folder, out=done.stdout, err=done.stderr)


@pytest.fixture
def egnas(searched, tmp_path, monkeypatch, capsys):
    """Run a command in a copy of the searched folder."""
    monkeypatch.chdir(shutil.copytree(searched.folder, tmp_path, dirs_exist_ok=True))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["egnas", *command.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


def test_search_prints_results_to_stdout_and_plain_progress_to_stderr(searched):
    summary = json.loads((searched.folder / "run/summary.json").read_text())
    assert f"accuracy {summary['test']:.4f}" in searched.out
    assert searched.err.index("120 nodes") < searched.err.index("generation 1  trials 7/7")
    assert "\x1b" not in searched.err


def test_options_and_the_config_file_reach_the_search(searched):
    records = journal(searched.folder / "run")
    assert {(r["epochs"], r["genome"]["layers"][0]["units"]) for r in records} == {(8, 8)}


def test_resume_extends_a_run_and_takes_the_options_of_search(egnas, tmp_path):
    done = egnas(f"resume run --trials 9 {DATA} {LABELS} --no-half-epochs --workers 1")
    assert done.code == 0 and "9 trials" in done.out and "after 7 trial(s)" in done.err
    assert len(journal(tmp_path / "run")) == 9


def test_search_offers_every_setting_as_an_option():
    offered = {option.name for option in typer.main.get_command(app).commands["search"].params}
    assert offered - {"graph", "config"} == {*Settings.model_fields, *DATA_OPTIONS} - {"genes"}


def test_a_terminal_gets_one_line_that_redraws_itself(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with showing_progress(quiet=False) as progress:
        progress.searching(Status(3, 70, 1020, "accuracy", 0.8125, 125))
    assert (
        "generation 3  trials 70/1020  best validation accuracy 0.8125  2:05 left"
        in terminal.getvalue()
    )
    assert "\x1b[2K" in terminal.getvalue()


def test_a_new_process_scores_a_changed_graph_from_the_model_file_alone(searched, tmp_path):
    shutil.copy(searched.folder / "run/model.egnas", tmp_path)
    nodes, edges = tables()
    nodes = nodes[["width", "colour", "id", "height"]]
    nodes.loc[len(nodes)] = [0.2, "mauve", "newcomer", 1.0]
    nodes[::-1].to_csv(tmp_path / "nodes.csv", index=False)
    edges.to_csv(tmp_path / "edges.csv", index=False)
    in_new_process(f"predict model.egnas {DATA} --out scored.csv", tmp_path)
    scored, before = (
        pd.read_csv(path, dtype={"id": str}).set_index("id")
        for path in (tmp_path / "scored.csv", searched.folder / "run/predictions.csv")
    )
    assert scored.index.tolist() == nodes["id"][::-1].tolist()
    pd.testing.assert_frame_equal(scored.loc[before.index], before.drop(columns="split"), atol=1e-5)


def test_predict_writes_to_stdout_or_parquet(egnas):
    printed = pd.read_csv(io.StringIO(egnas(f"predict run {DATA}").out), dtype={"id": str})
    assert egnas(f"predict run/model.egnas {DATA} --out scored.parquet").code == 0
    assert printed["id"].tolist() == pd.read_parquet("scored.parquet")["id"].tolist()


def test_predict_prints_notes_on_the_data_unless_quiet(egnas):
    stopped, done = (egnas(f"predict run --nodes nodes.csv {more}") for more in ("", "--anyway"))
    assert (stopped.code, stopped.out, done.code) == (2, "", 0)
    assert "Note: nodes.csv: none of its nodes is on an edge" in done.err
    assert not egnas("predict run --nodes nodes.csv --anyway --quiet").err


def test_predict_names_a_missing_column(egnas):
    tables()[0].drop(columns="height").to_csv("nodes.csv", index=False)
    done = egnas(f"predict run {DATA}")
    assert (done.code, "height" in done.err) == (2, True)


def test_train_prints_a_line_per_genome_without_stopping_early(egnas, tmp_path):
    genome = journal(tmp_path / "run")[0]["genome"]
    (tmp_path / "genomes.json").write_text(json.dumps([genome, {**genome, "learning_rate": 9}]))
    done = egnas(f"train {DATA} {LABELS} --genome genomes.json --epochs 60 --workers 1")
    first, second = done.out.splitlines()
    assert first.startswith("genome 0  score 0.") and second.startswith("genome 1  ")
    assert "epochs 60  seconds" in first and "epochs 60  seconds" in second


@pytest.mark.parametrize("config", ["[genes]\nhops = [2]", 'space = "paper"\nlayers = 1'])
def test_train_takes_a_config_meant_for_a_search(egnas, tmp_path, config):
    (tmp_path / "search.toml").write_text(f'epochs = 3\ntime = "1h"\nout = "run"\n{config}')
    done = egnas(f"train {DATA} {LABELS} --genome run/summary.json --config search.toml")
    assert (done.code, "epochs 3  seconds" in done.out) == (0, True)


def test_report_writes_the_page_again(egnas, tmp_path):
    page = tmp_path / "run/report.html"
    before = page.read_text()
    page.unlink()
    assert egnas("report run").out.strip() == "run/report.html"
    assert page.read_text() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("search nonesuch", "digits"),
        ("search", "--nodes"),
        ("search digits --strategy nonesuch", "egnas-10"),
        ("search digits --metric nonesuch", "roc-auc"),
        ("search digits --parents 3 --pairs 4", "at most 3 distinct pairs"),
        ("search digits --trials many", "--trials"),
        ("search digits --out run", "already holds a run"),
        ("search digits --out nodes.csv", "is a file"),
        ("train digits --genome nodes.csv", "nodes.csv is not valid JSON"),
        ("train digits --genome broken/genome.json", "genome 0: layer 1: the gene"),
        (f"predict nodes.csv {DATA}", "nodes.csv is damaged or is no egnas model"),
        (f"predict run {DATA} --out ./nodes.csv", "one of the inputs"),
        (f"predict run {DATA} --out run/predictions.csv", "belongs to a run"),
        (f"predict run {DATA} --out absent/scored.csv", "does not exist"),
        ("resume absent", "holds no run"),
        ("resume run --seed 4", "--seed cannot change"),
        ("resume run --sead 4", "--seed"),
        ("search digits --executor local --address host:1", "--executor ray"),
        ("report absent", "give a run's folder"),
        ("report broken", "is damaged"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(egnas, tmp_path, command, message):
    broken = shutil.copytree(tmp_path / "run", tmp_path / "broken")
    (broken / "summary.json").write_text('{"format": 1}')
    (broken / "genome.json").write_text('{"layers": [{}], "learning_rate": 1, "weight_decay": 0}')

    def times():
        files = (path for path in tmp_path.rglob("*") if path.is_file() and path.name != LOCK)
        return {path: path.stat().st_mtime_ns for path in files}

    before = times()
    done = egnas(command)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert times() == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "egnas", "search", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "torch", "numba"}


def test_cora_runs_end_to_end(egnas, planetoid, tmp_path):
    done = egnas(
        "search cora --strategy egnas-10 --trials 6 --epochs 30 --config small.toml --out cora"
    )
    summary = json.loads((tmp_path / "cora/summary.json").read_text())
    assert (done.code, summary["nodes"], summary["classes"]) == (0, 2708, list(range(7)))
    assert summary["test"] > summary["baselines"]["majority"]["test"]
