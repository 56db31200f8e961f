"""Whether a label holds classes or amounts."""

import numpy as np
import pandas as pd
import pytest

from egnas import InputError
from egnas.data import DataOptions, load

RANDOM, SIZE = np.random.default_rng(0), 1200
EDGES = pd.DataFrame(RANDOM.integers(SIZE, size=(3000, 2)), columns=["source", "target"])


def loaded(values, name="y", **options):
    nodes = pd.DataFrame({"id": range(SIZE), "x": np.cos(range(SIZE)), name: values})
    return load(None, DataOptions(nodes=nodes, edges=EDGES, label=name, **options), 0).problem


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", RANDOM.normal(size=SIZE), "regression"),
        ("y", RANDOM.integers(50, 900, SIZE) * 1000, "regression"),
        ("y", [f"${each:,}" for each in RANDOM.integers(900, 90_000, SIZE)], "regression"),
        ("age", RANDOM.integers(18, 80, SIZE), "regression"),
        ("y", RANDOM.integers(40, size=SIZE), "classification"),
        ("y", RANDOM.integers(3, size=SIZE).astype(float), "classification"),
        ("y", RANDOM.choice(["1.0", "2.0", "3.0"], SIZE), "classification"),
        ("y", RANDOM.choice([0.5, 1.5], SIZE), "classification"),
        ("zip", RANDOM.integers(10_000, 10_050, SIZE), "classification"),
        ("y", [f"{each:03}" for each in RANDOM.integers(10, 60, SIZE)], "classification"),
    ],
)
def test_the_task_is_inferred(name, values, task):
    assert loaded(values, name).task.name == task


@pytest.mark.parametrize("values", [RANDOM.integers(18, 80, SIZE), RANDOM.integers(1, 9, SIZE) / 2])
def test_an_unclear_label_stops_and_names_the_option(values):
    with pytest.raises(InputError, match="--task classification or --task regression"):
        loaded(values)
    for task in ("classification", "regression"):
        assert loaded(values, task=task).task.name == task
    assert loaded(values, metric="MAE").task.name == "regression"


def test_a_word_among_amounts_is_named():
    with pytest.raises(InputError, match="on request"):
        loaded([*map(str, RANDOM.normal(size=SIZE - 1)), "on request"])


PRICES = RANDOM.normal(300, 50, SIZE).round(2)


@pytest.mark.parametrize("sentinel", [-1, -999, 99999])
def test_a_value_that_may_mean_none_stops(sentinel):
    values = np.where(np.arange(SIZE) % 5, PRICES, sentinel)
    with pytest.raises(InputError, match=f"--unlabelled {sentinel}, or"):
        loaded(values)
    assert loaded(values, unlabelled=sentinel).train.labels.min() > 0
    assert sentinel in loaded(values, unlabelled="").train.labels


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (PRICES, {"metric": "mse"}, "unknown metric 'mse'.*rmse"),
        (PRICES, {"unlabelled": [-999]}, "takes one name or value"),
        (np.full(SIZE, 3.5), {"task": "regression"}, "every label is 3.5"),
        (pd.date_range("2019", periods=SIZE).strftime("%Y%m%d").astype(int), {}, "are dates"),
    ],
)
def test_what_is_no_regression_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        loaded(values, **options)


def test_a_column_that_no_unlabelled_node_has_is_left_out():
    price = np.where(np.arange(SIZE) % 5, PRICES, np.nan)
    area = RANDOM.uniform(20, 200, SIZE)
    nodes = pd.DataFrame({"id": range(SIZE), "area": area, "rate": price / area, "y": price})
    assert [each.name for each in load(None, DataOptions(nodes, EDGES)).encoding.columns] == [
        "area"
    ]
    # Nodes of another kind await no label.
    others = nodes.assign(area=nodes["area"].where(price > 0), kind=price > 0)
    assert {"area", "rate"} <= {
        c.name for c in load(None, DataOptions(others, EDGES)).encoding.columns
    }
