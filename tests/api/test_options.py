"""One definition gives the flags and the keywords, and the default install needs no PyTorch."""

import inspect
import subprocess
import sys
from dataclasses import fields

import pytest
import typer
from search_cases import QUICK, tables

import egnas
from egnas.cli.commands import app
from egnas.data import DataOptions
from egnas.options import SearchOptions, with_keywords
from egnas.pipeline.settings import Settings

NODES, EDGES = tables()
HIDING_TORCH = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name.startswith("torch") else find(name, *rest)
"""
WITHOUT_TORCH = """
import egnas, pytest
run = egnas.search("digits", trials=14, epochs=3, quiet=True)
assert len(egnas.load(run.folder / "model.egnas").predict("digits")) == 1797
for call in (
    run.model.to_torch,
    lambda: run.model.encode("digits"),
    lambda: run.model.predict("digits", device="cuda"),
    lambda: egnas.search("digits", device="cuda"),
    lambda: egnas.search("digits", strategy="sane"),
    lambda: egnas.search("digits", strategy="graphnas"),
    lambda: egnas.add_activation("same", abs),
):
    with pytest.raises(egnas.InputError, match="pip install 'egnas.torch.'"):
        call()
"""


def test_keywords_flags_and_settings_have_the_same_names():
    keywords = inspect.signature(egnas.search).parameters.keys()
    flags = {each.name for each in typer.main.get_group(app).commands["search"].params}
    settings = {*Settings.model_fields, *(each.name for each in fields(DataOptions))}
    assert keywords == flags | {"genes"} == settings | {"graph", "config"}
    assert keywords == SearchOptions.__annotations__.keys() | {"graph", "out"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass --task regression", "pass task='regression'"),
        ("or --no-bipartite, or --multi-label", "or bipartite=False, or multi_label=True"),
        ("raise --max-latency", "raise `max_latency`"),
        ("pass --ignore 'a b' or --split 0 to 3", "pass ignore='a b' or split=0 to 3"),
        ("the column '--label' of a--id, --other", "the column '--label' of a--id, --other"),
    ],
)
def test_messages_name_keywords(message, expected):
    assert with_keywords(message) == expected


def test_an_error_in_python_names_the_keyword(tmp_path):
    with pytest.raises(egnas.InputError, match=r"^`max_parameters` should"):
        egnas.search("digits", max_parameters=-1, out=tmp_path)


def test_predict_proba_has_a_column_per_class_by_id(tmp_path):
    data = {"nodes": NODES, "edges": EDGES}
    run = egnas.search(
        **data, **QUICK, label="topic", ignore="part", trials=1, refit=False, out=tmp_path
    )
    chances = run.model.predict_proba(**data)
    assert [*chances] == run.model.classes and [*chances.index] == [*NODES["id"]]
    assert chances["art"].tolist() == run.predictions["p_art"].tolist()


def test_without_pytorch_it_searches_and_names_the_extra(tmp_path, monkeypatch):
    # Workers read this file too.
    (tmp_path / "sitecustomize.py").write_text(HIDING_TORCH)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, check=True)
