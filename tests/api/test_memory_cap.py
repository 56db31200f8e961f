"""Searches under `--memory`, as real processes."""

import pytest
from search_cases import QUICK, journal, tables

import egnas
from benchmarks.planted_graph import write_graph
from benchmarks.search import measured_search
from egnas.core.memory import MB
from egnas.executors import machine

NODES, EDGES = tables()
DATA = {"nodes": NODES, "edges": EDGES, "label": "topic", "split_column": "part"}


def test_a_search_keeps_under_its_cap_with_batches_and_by_refusing(tmp_path):
    data = write_graph(tmp_path, "parquet", nodes=30_000, edges=150_000, features=16, labelled=0.5)
    genes = "[genes]\nheads = [1, 16]\nunits = [8, 256]\nlearning_rate = [0.01]\n"
    (tmp_path / "genes.toml").write_text(genes)
    options = ["--strategy", "random", "--trials", "10", "--epochs", "2", "--memory", "900MB"]
    run = measured_search(
        [*data, *options, "--config", tmp_path / "genes.toml", "--out", tmp_path / "run"]
    )
    kinds = {(trial["status"], bool(trial["batch_nodes"])) for trial in journal(tmp_path / "run")}
    assert kinds == {("ok", False), ("ok", True), ("too-large", False)}
    assert run["peak_bytes"] < 900 * MB


def test_a_search_whose_every_candidate_is_too_large_says_what_would_do(tmp_path):
    options = {**QUICK, "genes": {"heads": [64], "units": [4096]}, "memory": "600MB"}
    with pytest.raises(egnas.EgnasError, match=r"all 12 .*too large: it needs memory='[\d.]+[MG]B"):
        egnas.search(**DATA, **options, out=tmp_path)


@pytest.mark.parametrize(
    ("memory", "message"),
    [("100MB", "even a tiny network on this graph needs"), ("8", "such as"), ("lots", "such as")],
)
def test_a_cap_that_nothing_fits_is_refused_and_leaves_nothing(tmp_path, memory, message):
    with pytest.raises(egnas.InputError, match=message):
        egnas.search(**DATA, memory=memory, out=tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/jobs/7\n", {"jobs/7/memory.max": "max", "jobs/memory.max": "5000"}),
        ("0::/\n", {"memory.max": "5000"}),
        ("5:cpu:/a\n4:memory:/docker/a\n", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_default_cap_is_a_containers_limit(tmp_path, monkeypatch, groups, limits):
    for name, text in {**limits, "own": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    assert machine.allowed_memory() == 5000
