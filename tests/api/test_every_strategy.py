"""What holds for every strategy in a real search, and for plugged-in ones."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from search_cases import QUICK, accuracy, journal, tables, without_clock

import egnas
from egnas.backends.plugins import ADDITIONS
from egnas.strategies.catalogue import STRATEGIES

NODES, EDGES = tables()
DATA = {"nodes": NODES, "edges": EDGES}
SEARCH = {"label": "topic", "split_column": "part", "genes": QUICK["genes"], "epochs": 25}
SEARCH |= {"population": 4, "trials": 10, "quiet": True}


def assert_predicts(run):
    model = egnas.load(run.folder / "model.egnas")
    scored, data = model.predict(**DATA), model.encode(**DATA)
    assert scored.equals(run.predictions.drop(columns="split"))
    assert accuracy(scored, NODES, "validation") == run.summary["validation"] > 0.6
    with torch.no_grad():
        plain = model.to_torch()(data.x, data.edge_index, data.edge_weight).softmax(1)
    np.testing.assert_allclose(plain, scored.filter(regex="^p_"), atol=1e-4)


@pytest.mark.parametrize("name", [*STRATEGIES, "climb"])
def test_it_keeps_its_trials_resumes_and_delivers_a_model(name, examples, tmp_path):
    runpy.run_path(str(examples / "hill_climbing.py"))
    layers = 1 if name == "dss" else None
    run = egnas.search(**DATA, **SEARCH, strategy=name, layers=layers, out=tmp_path, workers=1)
    assert [trial["id"] for trial in run.trials] == list(range(10))
    assert_predicts(run)

    model, lines = (tmp_path / "model.egnas").read_bytes(), tmp_path / "trials.jsonl"
    lines.write_text("".join(lines.read_text().splitlines(keepends=True)[:6]))
    egnas.resume(tmp_path, **DATA, quiet=True)
    assert without_clock(journal(tmp_path)) == without_clock(run.trials)
    assert (tmp_path / "model.egnas").read_bytes() == model
    if name in ("gcn", "gat"):
        assert len(run.summary["top_five"]["trials"]) == 5


def test_plugged_in_operators_reach_the_workers_and_the_model(example_operators, tmp_path):
    genes = {"attention": ["gatv2"], "aggregation": ["softmax"], "activation": ["swish"]}
    options = {**SEARCH, "trials": 3, "genes": QUICK["genes"] | genes}
    run = egnas.search(**DATA, **options, strategy="random", out=tmp_path, workers=1)
    assert_predicts(run)
    assert len(ADDITIONS) == 3


def test_the_command_takes_plugins_and_a_model_names_one_that_it_lacks(examples, tmp_path):
    NODES.to_csv(tmp_path / "nodes.csv", index=False)
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    (tmp_path / "own.toml").write_text('[genes]\nactivation = ["swish"]\nunits = [4]\n')
    plugins = ["--plugin", examples / "operators.py", "--plugin", examples / "hill_climbing.py"]
    search = "search --nodes nodes.csv --edges edges.csv --label topic --ignore part --out run"
    search += " --strategy climb --config own.toml --trials 2 --epochs 3 --workers 1"
    command = [sys.executable, "-m", "egnas", *plugins, *search.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with pytest.raises(egnas.InputError, match="plugged-in operator 'swish'"):
        egnas.load(tmp_path / "run/model.egnas")


def test_an_operator_that_gives_the_wrong_shape_is_named(examples, tmp_path):
    egnas.add_attention("flat", lambda receivers, senders, _: senders.sum((1, 2)))
    options = {**SEARCH, "genes": {"attention": ["flat"]}, "strategy": "random"}
    with pytest.raises(egnas.InputError, match="'flat' gave shape"):
        egnas.search(**DATA, **options, out=tmp_path, workers=1)


@pytest.mark.parametrize("name", ["", "../up", "gcn"])
def test_a_plugin_needs_a_new_and_plain_name(examples, name):
    for add in (egnas.add_attention, egnas.add_strategy):
        with pytest.raises(egnas.InputError, match="new name"):
            add(name, print)
