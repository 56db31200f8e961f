import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from data.samples import (
    assert_same_graph,
    links,
)
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data import DataOptions, load
from egnas.data.read import planetoid as reader


def test_digits_has_few_labels_and_neighbours_that_agree():
    dataset = load("digits")
    assert dataset.summary.split == {"train": 50, "validation": 300, "test": 1447, "unlabelled": 0}
    assert dataset.classes == list(range(10))
    validation = dataset.problem.validation
    among = dataset.problem.graph.adjacency[validation.nodes][:, validation.nodes].tocoo()
    others = among.row != among.col
    assert (validation.labels[among.row] == validation.labels[among.col])[others].mean() > 0.9
    assert_same_graph(dataset.encoding.encode("digits")[0], dataset.problem.graph)


@pytest.mark.parametrize("name", ["Cora", "CiteSeer", "PubMed"])
def test_planetoid_equals_what_pyg_reads(planetoid, name):
    from torch_geometric.io import read_planetoid_data

    expected = read_planetoid_data(str(planetoid / name / "raw"), name)
    dataset = load(name.lower())
    graph, x = dataset.problem.graph, expected.x.numpy()
    assert sparse.issparse(graph.features)
    assert np.abs(graph.dense_features() - x / x.sum(1, keepdims=True).clip(1e-12)).max() < 1e-6
    assert links(dataset) == set(map(tuple, expected.edge_index.T.tolist()))
    parts = (dataset.problem.train, dataset.problem.validation, dataset.holdout)
    masks = (expected.train_mask, expected.val_mask, expected.test_mask)
    for part, mask in zip(parts, masks, strict=True):
        assert part.nodes.tolist() == mask.nonzero().ravel().tolist()
        assert part.labels.tolist() == expected.y[mask].tolist()


def test_reading_cora_imports_nothing_heavy_and_writes_nothing(planetoid, tmp_path, monkeypatch):
    shutil.copytree(planetoid / "Cora", tmp_path / "Cora")
    monkeypatch.setenv("EGNAS_DATA", str(tmp_path))
    before = sorted(tmp_path.rglob("*"))
    heavy = "{'torch', 'torch_geometric', 'sklearn', 'networkx'}"
    code = f"import sys, egnas.data as d; d.load('cora'); assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_planetoid_file_cannot_run_code(tmp_path, monkeypatch):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = tmp_path / "Cora" / "raw"
    folder.mkdir(parents=True)
    for part in (*reader.PICKLES, "test.index"):
        (folder / f"ind.cora.{part}").write_bytes(pickle.dumps(Payload()))
    monkeypatch.setenv("EGNAS_DATA", str(tmp_path))
    with pytest.raises(InputError, match="damaged"):
        load("cora")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def fake_server(tmp_path, monkeypatch):
    """Stands in for PyG's transfer of one file, with an empty cache and no EGNAS_DATA."""
    monkeypatch.delenv("EGNAS_DATA", raising=False)
    monkeypatch.setattr(reader, "user_cache_path", lambda _: tmp_path)
    return lambda copy: monkeypatch.setattr("torch_geometric.io.fs.cp", copy)


def test_a_failed_download_says_where_to_put_the_files(fake_server, tmp_path):
    def offline(*_):
        raise ConnectionError

    fake_server(offline)
    with pytest.raises(InputError, match=r"ConnectionError.*ind\.cora\.\*.*EGNAS_DATA") as error:
        load("cora")
    assert str(tmp_path / "planetoid" / "Cora" / "raw") in str(error.value)


def test_a_download_lands_in_the_cache(planetoid, fake_server, tmp_path):
    target = tmp_path / "planetoid" / "Cora" / "raw"
    target.mkdir(parents=True)
    fake_server(lambda url, to: shutil.copy(planetoid / "Cora/raw" / url.split("/")[-1], to))
    assert load("cora").problem.graph.nodes == 2708
    assert (target / "ind.cora.graph").exists()


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("corra", {}, "unknown graph 'corra'.*Did you mean 'cora'"),
        (None, {}, "no graph was given"),
        ("nodes.csv", {}, "--nodes and --edges"),
        ("absent.gml", {}, "absent.gml: no such file"),
        ("absent.npz", {}, "absent.npz: no such file"),
        ("digits", {"label": "x"}, "--label does not apply"),
        ("digits", {"split": 3}, "only one split"),
        ([1, 2], {}, "cannot read a graph from a list"),
        (None, {"nodes": "nodes.csv"}, "both --nodes"),
    ],
)
def test_unusable_requests_are_named(graph, options, message):
    with pytest.raises(InputError, match=message):
        load(graph, DataOptions(**options))
