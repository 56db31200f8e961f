import json

import numpy as np
import pandas as pd
import pytest
from data.samples import (
    NODES,
    assert_same_problem,
    edge_frame,
    node_frame,
    printed,
    roles,
    tables,
)
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data import DataOptions

RANDOM = np.random.default_rng(3)
DATES = pd.Series(pd.date_range("2023-12-25", periods=NODES, freq="11D"))
SERIALS = (DATES - pd.Timestamp("1899-12-30")).dt.days


def only(values, **options):
    """A data set with one column besides id and label."""
    return tables(node_frame(x=values)[["id", "x", "label"]], **options)


def features(dataset):
    return dataset.problem.graph.dense_features()


@pytest.mark.parametrize(
    ("values", "role"),
    [
        (RANDOM.normal(size=NODES), "feature number"),
        (["yes", "No", "NO", "yes"] * 10, "feature number"),
        ([True, True, False, None] * 10, "feature number"),
        (["$1,200.50", "(3.25)", "$12", "n/a", "7"] * 8, "feature number"),
        (["red", "Red ", "blue", None, "green"] * 8, "feature category, 3 values"),
        (pd.Categorical(["u", "u", "v", "w", "v"] * 8), "feature category, 3 values"),
        (["01067", "01067", "10115", "80331", "10115"] * 8, "feature category, 3 values"),
        (["1", "2", "3", "4+", "2"] * 8, "feature category, 4 values"),
        (DATES, "feature date"),
        (DATES.dt.tz_localize("Asia/Tokyo"), "feature date"),
        (pd.to_timedelta(RANDOM.integers(99, size=NODES), "h"), "feature number"),
        (
            [f"Shop {n} of {'tea' if n % 3 else 'jam'}" for n in range(NODES)],
            "feature text, 6 terms",
        ),
        ([["a", "b"], ["b"], ["c", "a"], [], ["b"]] * 8, "feature text, 3 terms"),
        (7, "unused constant"),
        ("same", "unused constant"),
        (None, "unused blank"),
        (RANDOM.permutation(NODES), "unused an id"),
        (RANDOM.integers(10**17, 10**18, NODES), "unused an id"),
        ([f"user-{n}" for n in range(NODES)], "unused an id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_gets_the_encoding_that_suits_it(values, role):
    dataset = only(values)
    assert roles(dataset)["x"] == role
    assert dataset.encoding.has_own_features == role.startswith("feature")
    assert np.isfinite(features(dataset)).all()
    assert features(dataset).shape[1] == dataset.encoding.width


def test_a_column_named_like_an_id_is_no_amount():
    found = roles(
        tables(node_frame(account_id=RANDOM.permutation(999)[:NODES], shopId=[3, 3, 9, 4, 4] * 8))
    )
    assert (found["account_id"], found["shopId"]) == ("unused an id", "feature category, 3 values")


def test_a_missing_number_is_the_median_and_is_marked():
    assert features(only([1, 2, 3, None, 2] * 8))[:4].tolist() == [[-1, 0], [0, 0], [1, 0], [0, 1]]


def test_a_heavy_tail_does_not_flatten_the_other_values():
    column = features(only([*RANDOM.normal(5000, 3, NODES - 1), 1e300]))[:, 0]
    assert 0.7 < column[:-1].std() < 1.5
    assert column[:-1].max() < column[-1] <= 20


def test_sparse_columns_stay_sparse():
    counts = {f"word{n}": RANDOM.binomial(1, 0.05, NODES) for n in range(30)}
    stored = tables(node_frame(**counts).drop(columns=["score", "town"])).problem.graph.features
    assert sparse.issparse(stored)
    assert stored.nnz == sum(column.sum() for column in counts.values())


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates_in_any_spelling_are_the_same(style):
    assert_same_problem(only(DATES.dt.strftime(style)), only(DATES))


def test_dates_that_cannot_be_read_are_named():
    with pytest.raises(InputError, match=r"day from the month.*'01/02/2024'"):
        only(["01/02/2024", "03/04/2024"] * 20)
    with pytest.raises(InputError, match="row 39, column 'x': '2024-13-45' is not a date"):
        only([*DATES.dt.strftime("%Y-%m-%d")[:-1], "2024-13-45"])


def test_a_column_of_vectors_is_a_feature_for_each_element():
    vectors = RANDOM.normal(size=(NODES, 3))
    columns = pd.DataFrame(vectors, columns=list("abc")).assign(**node_frame()[["id", "label"]])
    assert_same_problem(only(list(vectors)), tables(columns))


@pytest.mark.parametrize(
    "leak", [["k1", "k2", "k3", "k4"] * 10, np.arange(NODES) % 2 * 9 + RANDOM.random(NODES)]
)
def test_a_column_that_gives_the_label_away_is_pointed_out(leak):
    assert "'x' gives the label away" in printed(only(leak))
    assert "gives the label away" not in printed(only(leak, ignore="x"))


def test_a_column_that_only_one_class_fills_is_pointed_out():
    assert "'x' gives the label away" in printed(only(DATES.mask(node_frame().label == "sport")))


def test_rows_sorted_by_label_are_no_leak():
    assert "gives the label away" not in printed(
        tables(node_frame(flag=[0, 0, 1, 1] * 10).sort_values("label"))
    )


def test_a_column_that_can_only_be_the_label_again_is_left_out():
    assert roles(only(node_frame().label.str.upper()))["x"] == "unused repeats the label"
    nodes = node_frame(label=["a", "b"] * 18 + [None] * 4, code=[1, 2] * 18 + [None] * 4)
    assert roles(tables(nodes))["code"] == "unused repeats the label"


@pytest.mark.parametrize("form", ["shuffled", "in order", "no header"])
def test_features_from_a_table_of_their_own(form, write):
    table = node_frame().drop(columns="label")
    text = {
        "shuffled": node_frame()[::-1].to_csv(index=False),
        "in order": table.drop(columns="id").to_csv(index=False),
        "no header": table[::-1].to_csv(index=False, header=False),
    }[form]
    dataset = tables(node_frame()[["id", "label"]], features=write("f.csv", text))
    assert_same_problem(dataset, tables())


def test_features_without_ids_need_a_row_for_each_node():
    with pytest.raises(InputError, match="39 rows for 40 nodes"):
        tables(features=node_frame()[["score"]][:-1])


def test_json_index_lists(write):
    nodes = node_frame()[["id", "label"]]
    path = write("f.json", json.dumps({"101": [4, 0, 4], "100": [2], "999": [1]}))
    dataset = tables(nodes, features=path)
    assert sparse.issparse(dataset.problem.graph.features)
    assert features(dataset)[:3].tolist() == [[0, 0, 1, 0, 0], [1, 0, 0, 0, 1], [0] * 5]
    assert "no features for 38 node(s)" in printed(dataset)
    later = DataOptions(nodes=nodes, features=write("new.json", '{"100": [1, 77]}'))
    assert dataset.encoding.encode(None, later)[0].dense_features()[0].tolist() == [0, 1, 0, 0, 0]
    with pytest.raises(InputError, match="--features"):
        dataset.encoding.encode(None, DataOptions(nodes=nodes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"100": [1]', "not a valid JSON file"),
        ('{"100": [-1]}', "node '100': not a list of indices"),
        ('{"100": [0.5]}', "not a list of indices"),
        ('{"100": [1], "100": [2]}', "two different lists"),
        ('{"x": [1]}', "none of its ids"),
        ('{"100": [99999999999]}', "more than 1,000,000 features"),
    ],
)
def test_faulty_index_lists_are_named(text, message, write):
    with pytest.raises(InputError, match=message):
        tables(features=write("f.json", text))


def test_structural_features_place_new_nodes_in_their_community():
    groups = np.arange(200) % 2
    chance = np.where(groups[:, None] == groups, 0.1, 0.005)
    source, target = np.nonzero(np.random.default_rng(0).random((200, 200)) < chance)
    edges = pd.DataFrame({"source": source, "target": target})
    nodes = pd.DataFrame({"id": np.arange(200), "label": groups})
    dataset = tables(nodes[:160], edges[(edges < 160).all(axis=1)])
    assert not dataset.encoding.has_own_features
    train = dataset.problem.train
    centres = np.stack([features(dataset)[train.nodes[train.labels == c]].mean(0) for c in (0, 1)])

    graph, raw = dataset.encoding.encode(None, DataOptions(nodes=nodes[["id"]][::-1], edges=edges))
    distances = np.linalg.norm(graph.dense_features()[:, None] - centres, axis=2)
    assert (distances.argmin(axis=1) == groups[raw.ids])[raw.ids >= 160].mean() > 0.85


def test_structural_features_tell_hubs_from_leaves():
    edges = pd.DataFrame({"source": 100, "target": range(101, 130)})
    degree = features(tables(node_frame()[["id", "label"]], edges))[:, 0]
    assert degree[0] > degree[1] > degree[-1]


def test_ignore_reaches_the_feature_table_and_must_name_a_column():
    extra = pd.DataFrame({"id": node_frame().id, "height": RANDOM.random(NODES)})
    assert_same_problem(tables(features=extra, ignore="Height"), tables())
    with pytest.raises(InputError, match="no column 'hieght'"):
        tables(features=extra, ignore="hieght")


@pytest.mark.parametrize("as_file", [False, True])
def test_serial_numbers_are_dates_where_the_name_says_so(as_file, write):
    nodes = node_frame(signupDate=SERIALS, sales_to_date=SERIALS, date_count=SERIALS % 9)
    dataset = tables(write("n", nodes.to_csv(index=False)) if as_file else nodes)
    assert_same_problem(dataset, tables(nodes.assign(signupDate=DATES)))
    assert roles(dataset)["sales_to_date"] == roles(dataset)["date_count"] == "feature number"


@pytest.mark.parametrize("every", [2, 20])
def test_serial_numbers_among_dates_are_dates(every):
    mixed = DATES.dt.strftime("%Y-%m-%d").where(np.arange(NODES) % every > 0, SERIALS.astype(str))
    assert_same_problem(only(mixed), only(DATES))


@pytest.mark.parametrize(
    ("trained_on", "given"),
    [
        (DATES, SERIALS),
        ([f"{n % 9}%" for n in range(NODES)], [n % 9 / 100 for n in range(NODES)]),
        (["01067", "01067", "10115", "00501"] * 10, [1067, 1067, 10115, 501] * 10),
    ],
    ids=["dates", "percentages", "postcodes"],
)
def test_new_values_may_come_as_a_spreadsheet_stores_them(trained_on, given):
    dataset = only(trained_on)
    graph = dataset.encoding.encode(None, DataOptions(nodes=node_frame(x=given)))[0]
    np.testing.assert_allclose(graph.dense_features(), features(dataset), atol=1e-6)


def test_a_column_that_gives_one_class_away_is_pointed_out():
    label = pd.Series(list("aaaabc") * 20)
    nodes = pd.get_dummies(label, prefix="is", dtype=int).assign(
        label=label,
        about=[f"page {n} on {'tea' if v == 'b' else 'jam'}" for n, v in enumerate(label)],
        status=label.where(label == "c", RANDOM.choice(["new", "old"], len(label))),
        coin=RANDOM.integers(2, size=len(label)),
    )
    notes = printed(tables(nodes, pd.DataFrame({"source": range(60), "target": range(60, 120)})))
    found = {name for name in nodes if f"'{name}' gives the label away" in notes}
    assert found == {"is_a", "is_b", "is_c", "about", "status"}


def test_a_copy_of_a_numeric_label_is_left_out():
    nodes = node_frame(label=[0, 1] * 20, copy=[0.0, 1.0] * 20)
    assert roles(tables(nodes))["copy"] == "unused repeats the label"


def test_an_index_left_by_pandas_is_not_the_id_of_the_features(write):
    # The index counts from 0 and the ids from 1, so nearly all of them match, one row off.
    nodes = node_frame(id=np.arange(1, NODES + 1)).sort_values("score")
    edges, columns = edge_frame() - 99, ["score", "town"]
    for table in (
        nodes[columns],
        write("counted", nodes[columns].reset_index(drop=True).to_csv()),
        write("named", nodes[::-1].drop(columns="label").rename(columns={"id": "node"}).to_csv()),
    ):
        dataset = tables(nodes[["id", "label"]], edges, features=table)
        assert_same_problem(dataset, tables(nodes, edges))


@pytest.mark.parametrize(
    ("name", "role"),
    [("sales_rank", "feature"), ("seniority", "feature"), ("row", "unused"), ("No.", "unused")],
)
@pytest.mark.parametrize("order", [np.arange(40), np.random.default_rng(0).permutation(40)])
def test_only_its_name_makes_a_rank_an_id(name, role, order):
    assert roles(tables(node_frame(**{name: order + 1})))[name].startswith(role)


def test_a_count_of_rows_that_were_sorted_by_label_is_left_out():
    nodes = node_frame(label=["a"] * 20 + ["b"] * 20, entry=np.arange(40))
    assert roles(tables(nodes))["entry"].startswith("unused")
