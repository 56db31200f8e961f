"""No output takes the place of a user's file."""

import fcntl
import shutil
import stat

import pandas as pd
import pytest
from search_cases import QUICK, tables

import egnas
from egnas.api.predict import predict_to_file
from egnas.api.report import rewrite_report
from egnas.pipeline.progress import Progress
from egnas.store.files import sync

NODES, EDGES = tables()
DATA = {"nodes": NODES, "edges": EDGES}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return egnas.search(
        **DATA, label="topic", out=tmp_path_factory.mktemp("run"), workers=1, **QUICK
    )


@pytest.fixture
def write(run, tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in DATA}
    for name, path in files.items():
        DATA[name].to_csv(path, index=False)

    def to(path):
        if path.suffix == ".egnas":
            return run.model.save(path)
        return predict_to_file(run.folder, None, files, path, Progress())

    return to


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.parquet", "a.egnas"])
def test_only_an_earlier_output_is_replaced_and_it_keeps_its_mode(write, tmp_path, name):
    path = tmp_path / name
    path.write_text("id,prediction\n7,mine\n")
    with pytest.raises(egnas.InputError, match="exists and is not"):
        write(path)
    assert path.read_text() == "id,prediction\n7,mine\n"
    path.unlink()
    write(path)
    path.chmod(0o600)
    first = path.stat().st_ino
    write(path)
    assert path.stat().st_ino != first and stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o444)
    with pytest.raises(egnas.InputError, match="read-only"):
        write(path)


def test_predictions_with_a_users_column_are_theirs(write, tmp_path):
    write(path := tmp_path / "a.csv")
    pd.read_csv(path).assign(checked="yes").to_csv(path, index=False)
    with pytest.raises(egnas.InputError, match="exists and is not"):
        write(path)


def test_a_link_stays_a_link(write, tmp_path):
    (tmp_path / "link.csv").symlink_to("real.csv")
    write(tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink() and len(pd.read_csv(tmp_path / "real.csv")) == 120


@pytest.mark.parametrize("name", ["predictions.csv", "model.egnas", "report.html", "summary.json"])
def test_resuming_spares_a_file_that_took_a_results_place(run, tmp_path, name):
    folder = shutil.copytree(run.folder, tmp_path / "run")
    (folder / name).write_text("mine")
    with pytest.raises(egnas.InputError, match=f"{name} exists and is not"):
        egnas.resume(folder, **DATA, quiet=True)
    if name == "report.html":
        with pytest.raises(egnas.InputError, match="exists and is not"):
            rewrite_report(folder)
    assert (folder / name).read_text() == "mine"


def test_macos_is_asked_to_flush_the_drive(monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    sync(tmp_path)
    assert asked == [51]


def test_a_table_of_p_values_is_a_users_own(write, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,prediction,p_value\n7,up,0.03\n")
    with pytest.raises(egnas.InputError, match="exists and is not"):
        write(path)
