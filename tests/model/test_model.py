"""The model and its file, with untrained weights."""

import json
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file
from search_cases import tables

import egnas
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.model import file
from egnas.model.ensemble import Ensemble, Member
from egnas.nn.shapes import parameter_shapes
from egnas.tasks import Classes, SeveralLabels

NODES, EDGES = tables()
EDGES["strength"] = np.random.default_rng(0).uniform(0.1, 3, len(EDGES))


def untrained(members=1, multi_label=False):
    options = DataOptions(NODES, EDGES, label="topic", split_column="part", weight="strength")
    dataset, random = load(None, options, 0), np.random.default_rng(1)
    space = Space.named("paper").with_choices({"units": [4], "heads": [2], "activation": ["elu"]})
    made = []
    for _ in range(members):
        genome = space.sample(random)
        shapes = parameter_shapes(genome, dataset.encoding.width, 3)
        weights = {n: random.normal(0, 0.3, s).astype(np.float32) for n, s in shapes.items()}
        made.append(Member(genome, weights))
    ensemble = Ensemble(frozenset(), (1.0, 2.0, 3.0)[:members], (0.5, 0.0, -1.0), (0.0, 1.0, 0.0))
    return egnas.Model(
        made,
        [ensemble],
        (SeveralLabels if multi_label else Classes)(3),
        dataset.classes,
        dataset.encoding,
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.egnas"
    untrained(members=2).save(path)
    return path


def edited(saved, edit):
    """A copy with an edited header, and a checksum that fits it."""
    with safe_open(saved, "numpy") as stored:
        header, names = json.loads(stored.metadata()["egnas"]), stored.keys()
        tensors = {name: stored.get_tensor(name) for name in names}
    edit(header)
    header["checksum"] = file.checksum(header["model"], tensors)
    save_file(tensors, saved.with_name("edited.egnas"), {"egnas": json.dumps(header)})
    return saved.with_name("edited.egnas")


def test_a_saved_model_predicts_as_before(saved):
    before = untrained(members=2).predict(nodes=NODES, edges=EDGES)
    assert egnas.load(saved).predict(nodes=NODES, edges=EDGES).equals(before)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("members", [1, 3])
def test_the_torch_module_agrees_with_predict(members, multi_label):
    model = untrained(members, multi_label)
    table, data = model.predict(nodes=NODES, edges=EDGES), model.encode(nodes=NODES, edges=EDGES)
    logits = model.to_torch()(data.x, data.edge_index, data.edge_weight).detach()
    probabilities = logits.sigmoid() if multi_label else torch.softmax(logits, 1)
    np.testing.assert_allclose(probabilities, table.filter(regex="^p_"), atol=1e-5)
    assert data.ids == table["id"].tolist()


def test_an_unknown_option_is_named(saved):
    with pytest.raises(egnas.InputError, match="'node'"):
        egnas.load(saved).predict(node=NODES)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_flipped_bit_or_a_cut_anywhere_is_detected(saved, place, cut):
    content = bytearray(saved.read_bytes())
    content[int(place * len(content))] ^= 1
    damaged = saved.with_name("damaged.egnas")
    damaged.write_bytes(content[: int(place * len(content))] if cut else content)
    with pytest.raises(egnas.InputError, match=r"damaged\.egnas is damaged"):
        egnas.load(damaged)


def test_files_of_other_kinds_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": [1.0]}))
    save_file({"weight": np.zeros(3, np.float32)}, tmp_path / "foreign")
    for name, message in [("pickled", "no egnas model"), ("foreign", "no egnas"), ("x", "no such")]:
        with pytest.raises(egnas.InputError, match=message):
            egnas.load(tmp_path / name)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda h: h.update(format=3), "newer format 3.*upgrade"),
        (lambda h: h["model"]["members"][0]["genome"]["layers"][0].update(units=9), "do not fit"),
        (lambda h: h["model"]["ensembles"][0].update(weights=[-1, 1]), "weight is unfit"),
        (lambda h: h["model"]["ensembles"][0].update(bias=[0]), "ensemble does not fit"),
        (lambda h: h["model"].update(members=[]), "no members"),
        (lambda h: h["model"]["classes"].pop(), "classes"),
        (lambda h: h["model"].update(encoding=None), "damaged"),
        (lambda h: h["model"].update(task="x"), "damaged"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(saved, edit, message):
    with pytest.raises(egnas.InputError, match=message):
        egnas.load(edited(saved, edit))
