import io
import pickle
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from data.samples import (
    assert_same_graph,
    links,
)
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data import DataOptions, load
from egnas.data.read import download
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


class OldPickler(pickle._Pickler):
    """Names classes as the libraries of Planetoid's day did."""

    def save_global(self, obj, name=None):
        module = {
            "csr_matrix": "scipy.sparse.csr",
            "_reconstruct": "numpy.core.multiarray",
        }.get(obj.__name__, obj.__module__)
        self.write(pickle.GLOBAL + f"{module}\n{obj.__name__}\n".encode())


def made_up_cora():
    """A ring of 520 nodes, in Planetoid's files."""
    x, y = sparse.csr_matrix(np.eye(520, dtype=np.float32)), np.eye(2)[np.arange(520) % 2]
    parts = {"allx": x[:510], "tx": x[510:], "y": y[:10], "ally": y[:510], "ty": y[510:]}
    parts["graph"] = {node: [(node + 1) % 520] for node in range(520)}
    files = {"ind.cora.test.index": "".join(f"{node}\n" for node in range(510, 520)).encode()}
    for part, value in parts.items():
        OldPickler(buffer := io.BytesIO(), protocol=3).dump(value)
        files[f"ind.cora.{part}"] = buffer.getvalue()
    return files


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        folder, name = self.path.rsplit("/", 1)
        content = self.server.files[name]
        fault = self.server.fault if name == self.server.faulty else None
        if folder != "/moved":  # as on GitHub
            self.answer(302, b"", Location=f"/moved/{name}")
        elif fault == "absent":
            self.answer(404, b"")
        elif fault == "page":
            self.answer(200, b"<html>Please sign in</html>")
        elif fault == "cut without a length":
            self.answer(200, content[:-2])
        elif fault in ("cut", "stalled"):
            self.answer(200, content[:-2], **{"Content-Length": len(content)})
            if fault == "stalled":
                self.rfile.read()  # until the client hangs up
        else:
            self.answer(200, content, **{"Content-Length": len(content)})

    def answer(self, status, content, **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Stands in for Planetoid's host, with no cache folder yet and no EGNAS_DATA."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fault, server.faulty = made_up_cora(), None, "ind.cora.test.index"
        server.folder = tmp_path / "cache" / "planetoid" / "Cora" / "raw"
        monkeypatch.delenv("EGNAS_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(reader, "user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setattr(reader, "SOURCE", f"http://127.0.0.1:{server.server_port}/data")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_source_is_pygs():
    from torch_geometric.datasets import Planetoid

    assert Planetoid.url == reader.SOURCE


def test_a_download_makes_the_cache_and_happens_once(server):
    assert load("cora").problem.graph.nodes == 520
    assert {file.name: file.read_bytes() for file in server.folder.iterdir()} == server.files
    server.fault = "absent"
    assert load("cora").problem.graph.nodes == 520


def test_the_real_cora_can_be_downloaded(planetoid, server):
    server.files = {file.name: file.read_bytes() for file in (planetoid / "Cora/raw").iterdir()}
    assert load("cora").problem.graph.nodes == 2708


@pytest.mark.parametrize("part", ["allx", "test.index"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("absent", "404 Not Found"),
        ("cut", "broke off"),
        ("stalled", "timed out"),
        ("cut without a length", "damaged"),
        ("page", "damaged"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    server, monkeypatch, part, fault, cause
):
    server.fault, server.faulty = fault, f"ind.cora.{part}"
    with monkeypatch.context() as patch:
        patch.setattr(download, "TIMEOUT", 1 if fault == "stalled" else 30)
        with pytest.raises(InputError, match=rf"{cause}.*ind\.cora\.\*.*EGNAS_DATA") as error:
            load("cora")
    assert str(server.folder) in str(error.value)
    assert list(server.folder.iterdir()) == []
    server.fault = None
    assert load("cora").problem.graph.nodes == 520


def test_a_server_that_is_down_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"could not download cora .*refused"):
        load("cora")


def test_ctrl_c_during_a_download_leaves_nothing(server, monkeypatch):
    def interrupted(url, path):
        download.download(url, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(reader, "download", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load("cora")
    assert list(server.folder.iterdir()) == []


def test_a_cache_that_cannot_be_made_is_named(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match=r"Not a directory.*EGNAS_DATA"):
        load("cora")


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
        ([1, 2], {}, "a list must hold NetworkX graphs"),
        (None, {"nodes": "nodes.csv"}, "both --nodes"),
    ],
)
def test_unusable_requests_are_named(graph, options, message):
    with pytest.raises(InputError, match=message):
        load(graph, DataOptions(**options))
