"""Whole searches for a number."""

import numpy as np
import pandas as pd
import pytest
import torch
from search_cases import QUICK, journal, without_clock
from sklearn import metrics

import egnas
from egnas.strategies.catalogue import STRATEGIES

SIZE = 1500
SCORERS = {
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}


def street():
    """Homes in a row, whose price follows their area and a level that neighbours share."""
    random, ids = np.random.default_rng(0), np.arange(SIZE)
    area = random.normal(size=SIZE)
    price = 300 + 30 * area + 40 * np.sin(ids / 15) + random.normal(0, 8, SIZE)
    part = random.choice(["train", "validation", "test"], SIZE, p=[0.5, 0.25, 0.25])
    nodes = pd.DataFrame({"id": ids, "area": area, "price": price.round(2), "part": part})
    ends = np.concatenate([np.column_stack([ids[:-gap], ids[gap:]]) for gap in (1, 2, 3)])
    return nodes, pd.DataFrame(ends, columns=["source", "target"])


NODES, EDGES = street()
IS_TEST = NODES["part"] == "test"
KNOWN = NODES.assign(price=NODES["price"].where(NODES["part"] == "train"))


def search(out, nodes=NODES, **options):
    options = {"trials": 8, "epochs": 60, "workers": 1, "quiet": True, **options}
    return egnas.search(
        nodes=nodes, edges=EDGES, label="price", split_column="part", out=out, **options
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("regression") / "run")


def test_it_answers_in_the_labels_units_with_a_true_interval(run):
    real, said = NODES["price"][IS_TEST], run.predictions[IS_TEST]
    assert [*said] == ["id", "split", "prediction", "low", "high"]
    assert run.summary["test"] == pytest.approx(metrics.r2_score(real, said["prediction"]))
    assert 0.85 < real.between(said["low"], said["high"]).mean() < 0.96
    assert "Predicted against real" in (run.folder / "report.html").read_text()


def test_known_values_of_neighbours_are_input_and_not_in_the_model(run):
    model, real = egnas.load(run.folder / "model.egnas"), NODES["price"][IS_TEST]
    informed = model.predict(nodes=KNOWN, edges=EDGES, quiet=True)
    assert informed.equals(run.predictions.drop(columns="split"))
    blind = model.predict(nodes=NODES.drop(columns="price"), edges=EDGES, quiet=True)
    scores = [metrics.r2_score(real, each["prediction"][IS_TEST]) for each in (blind, informed)]
    assert 0.3 < scores[0] < scores[1] > 0.8
    with pytest.raises(egnas.InputError, match="no probabilities"):
        model.predict_proba(nodes=KNOWN, edges=EDGES)


def test_the_plain_module_gives_the_predictions(run):
    data = run.model.encode(nodes=KNOWN, edges=EDGES, quiet=True)
    with torch.no_grad():
        plain = run.model.to_torch()(data.x, data.edge_index, data.edge_weight)
    np.testing.assert_allclose(plain[:, 0], run.predictions["prediction"], rtol=1e-4)


def test_neither_workers_nor_test_labels_change_the_result(run, tmp_path):
    nodes = NODES.copy()
    nodes.loc[IS_TEST, "price"] = np.random.default_rng(1).lognormal(9, 3, IS_TEST.sum())
    other = search(tmp_path, nodes, workers=2)
    assert without_clock(journal(other.folder)) == without_clock(journal(run.folder))
    for name in ("model.egnas", "predictions.csv"):
        assert (other.folder / name).read_bytes() == (run.folder / name).read_bytes()
    assert other.summary["test"] < 0.1


@pytest.mark.parametrize(("at", "strategy"), [*enumerate(STRATEGIES)])
def test_every_strategy_takes_every_metric(tmp_path, at, strategy):
    metric = [*SCORERS][at % 3]
    options = {"trials": 5, "epochs": 20, "population": 4, "genes": QUICK["genes"]}
    options |= {"layers": 1} if strategy == "dss" else {}
    # A network that only averages over neighbours needs a column that they share.
    nodes = NODES.assign(level=np.sin(NODES["id"] / 15))
    run = search(tmp_path, nodes, strategy=strategy, metric=metric, **options)
    real, said = NODES["price"][IS_TEST], run.predictions["prediction"][IS_TEST]
    assert run.summary["test"] == pytest.approx(SCORERS[metric](real, said))
    assert metrics.r2_score(real, said) > 0.1
    best = (max if metric == "r2" else min)(run.leaderboard["score"].dropna())
    assert strategy == "auto" or run.leaderboard["score"].iloc[0] == best


def test_a_skewed_label_is_learnt_by_its_logarithm(tmp_path):
    nodes = NODES.assign(price=np.exp(NODES["price"] / 20).round())
    said = search(tmp_path, nodes, trials=4).predictions[IS_TEST]
    real = nodes["price"][IS_TEST]
    assert metrics.r2_score(np.log(real), np.log(said["prediction"])) > 0.7
    assert (said["low"] >= 0).all() and 0.85 < real.between(said["low"], said["high"]).mean() < 0.95


@pytest.mark.parametrize("part", ["train", "validation"])
def test_one_mistyped_label_does_no_harm(tmp_path, part):
    nodes = NODES.copy()
    nodes.loc[(nodes["part"] == part).idxmax(), "price"] = 1e9
    assert search(tmp_path, nodes, trials=4).summary["test"] > 0.7


def test_too_few_labels_give_an_interval_over_the_whole_range(tmp_path):
    nodes = NODES.assign(price=NODES["price"][:30], part=NODES["part"][:30])
    said, seen = search(tmp_path, nodes, trials=1).predictions, KNOWN["price"][:30]
    assert said["low"].max() < seen.min() and said["high"].min() > seen.max()


@pytest.mark.parametrize("given", [KNOWN["price"].fillna(-999), KNOWN["price"] / 1000])
def test_placeholders_and_labels_in_another_unit_are_unused(run, given, capsys):
    nodes = KNOWN.assign(price=given).drop(columns="part")
    said = run.model.predict(nodes=nodes, edges=EDGES)["prediction"]
    assert metrics.r2_score(NODES["price"][IS_TEST], said[IS_TEST]) > 0.3
    assert "unlike those in training" in capsys.readouterr().err
