import numpy as np
import pandas as pd
import pytest
from data.samples import (
    NODES,
    assert_same_problem,
    both_ways,
    edge_frame,
    links,
    node_frame,
    printed,
    roles,
    tables,
)
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import DataOptions

FOUR = "id,label\n1,a\n2,a\n3,b\n4,b\n"


def weights_of(dataset):
    return dataset.problem.graph.adjacency.toarray()


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "07", "0"],
        [9007199254740993001, 9007199254740993002, 9007199254740993003, 1],
        ["99999999999999999991", "99999999999999999992", "1", "2"],
        ["1", "a", "1.0", "NA"],
        ["1.10", "1.1", "1e3", "1000"],
        ["Ann", "ann", "=1+1", "中"],
    ],
)
def test_ids_in_a_file_stay_exact(ids, write):
    a, b, c, d = ids
    nodes = write("n", f"id,label\n{a},x\n{b},x\n{c},y\n{d},y\n")
    dataset = tables(nodes, write("e", f"source,target\n{a},{b}\n{c},{d}\n"))
    assert dataset.ids.tolist() == ids
    assert links(dataset) == both_ways((a, b), (c, d))


@given(
    st.lists(
        st.integers(-(2**70), 2**70) | st.text("0a.e", min_size=1).filter(lambda t: t != "."),
        min_size=4,
        max_size=4,
        unique_by=str,
    )
)
def test_ids_in_a_frame_keep_their_values_and_kinds(ids):
    column = pd.Series(ids, dtype=object)
    edges = pd.DataFrame(
        {"source": column[:2].tolist(), "target": column[2:].tolist()}, dtype=object
    )
    dataset = tables(pd.DataFrame({"id": column, "label": list("xxyy")}), edges)
    assert dataset.ids.tolist() == ids
    assert links(dataset) == both_ways((ids[0], ids[2]), (ids[1], ids[3]))


def test_endpoints_written_as_floats_match(write):
    nodes = write("n", "id,label\n838,a\n0,a\n3,b\n4,b\n")
    dataset = tables(nodes, write("e", "8.38e+02 0.000e+00\n3.0 4\n"))
    assert links(dataset) == both_ways((838, 0), (3, 4))


def test_ids_that_were_rounded_are_refused(write):
    with pytest.raises(InputError, match=r"row 2, column 'target'.*lost digits"):
        tables(write("n", FOUR), write("e", "source,target\n1,1.23457E+18\n"))
    with pytest.raises(InputError, match="lost digits"):
        tables(edges=pd.DataFrame({"source": [100, 101], "target": [2**60, None]}))


def test_without_an_id_column_endpoints_are_row_numbers(write):
    nodes = write("n", "age,label\n31,a\n2,a\n57,b\n44,b\n")
    assert links(tables(nodes, write("e", "0 1\n3 1\n"))) == both_ways((0, 1), (3, 1))
    from_one = tables(nodes, write("e", "1 2\n4 3\n"))
    assert links(from_one) == both_ways((1, 2), (4, 3))
    assert "row numbers, from 1" in printed(from_one)
    with pytest.raises(InputError, match=r"--id"):
        tables(nodes, write("e", "0 1\n3 9\n"))


def test_a_blank_in_a_single_column_keeps_its_row(write):
    dataset = tables(write("n", "label\na\n\na\nb\nb\n"), write("e", "0 4\n"))
    assert dataset.split[1] == "unlabelled"
    assert len(dataset.ids) == 5


def test_a_shuffled_frame_is_known_by_its_index():
    nodes = node_frame().drop(columns="id")
    assert links(tables(nodes.sample(frac=1, random_state=0), edge_frame() - 100)) == links(
        tables(nodes, edge_frame() - 100)
    )


def test_columns_are_found_by_their_values():
    nodes = node_frame().rename(columns={"id": "paper"})[["score", "town", "paper", "label"]]
    edges = edge_frame(year=1999).set_axis(["a", "b", "year"], axis=1)
    edges.insert(0, "record", np.arange(5000, 5000 + len(edges)))
    dataset = tables(nodes, edges)
    assert_same_problem(dataset, tables())
    assert roles(dataset)["paper"] == "id"
    assert roles(dataset, "edges") == {
        "record": "unused an id",
        "a": "source",
        "b": "target",
        "year": "unused constant",
    }


def test_values_overrule_a_name_that_matches_nothing():
    nodes = node_frame(code=np.arange(100, 100 + NODES), id=np.arange(NODES) + 7000)
    assert roles(tables(nodes))["code"] == "id"


def test_names_give_the_direction_in_any_column_order():
    edges = pd.DataFrame({"~id": [102], "ToNodeId": [101], "FromNodeId": [100]})
    assert links(tables(edges=edges, directed=True)) == {(100, 101)}


def test_two_possible_id_columns_stop_until_one_is_named():
    nodes = node_frame(b=np.arange(139, 99, -1)).rename(columns={"id": "a"})
    with pytest.raises(InputError, match=r"'a', 'b'.*--id"):
        tables(nodes)
    assert tables(nodes, id="b").ids[0] == 139


def test_a_column_that_rivals_the_row_numbers_stops():
    nodes = node_frame(rank=np.arange(NODES)[::-1]).drop(columns="id")
    with pytest.raises(InputError, match="--id 'rank' for the first, or --ignore 'rank'"):
        tables(nodes, edge_frame() - 100)
    assert tables(nodes, edge_frame() - 100, ignore="rank").ids[0] == 0


def test_three_possible_endpoints_stop_until_they_are_named():
    edges = edge_frame(c=edge_frame().source[::-1].to_numpy()).set_axis(list("abc"), axis=1)
    with pytest.raises(InputError, match=r"'a', 'b', 'c'.*--source and --target"):
        tables(edges=edges)
    assert links(tables(edges=edges, source="A", target="b")) == links(tables())


def test_a_repeated_node_must_agree_with_itself(write):
    edges = write("e", "1 2\n")
    assert len(tables(write("n", FOUR + "2,a\n"), edges).ids) == 4
    with pytest.raises(InputError, match="rows 3 and 6: both have the id '2' but differ in column"):
        tables(write("n", FOUR + "2,b\n"), edges)
    with pytest.raises(InputError, match="row 6, column 'id': the id is blank"):
        tables(write("n", FOUR + ",b\n"), edges)


def test_edges_count_both_ways_unless_directed(write):
    files = write("n", FOUR), write("e", "1,2\n1,2\n3,3\n")
    assert links(tables(*files)) == both_ways((1, 2))
    assert links(tables(*files, directed=True)) == {(1, 2)}
    assert weights_of(tables(*files)).sum(axis=1).tolist() == [2, 2, 1, 1]


@pytest.mark.parametrize("header", ["source,target", "a b\n", "from;to;weight\n"])
def test_an_edge_file_may_hold_only_a_header(header, write):
    dataset = tables(edges=write("e", header))
    assert dataset.summary.edges == 0
    assert dataset.ids.tolist() == node_frame().id.tolist()


def test_rows_with_a_missing_endpoint_are_skipped_and_counted(write):
    dataset = tables(write("n", FOUR), write("e", "source,target\n1,2\n3,\n,9\n4\n2,NA\n3,4\n"))
    assert links(dataset) == both_ways((1, 2), (3, 4))
    assert len(dataset.ids) == 4
    assert "Skipped 4 edge row(s)" in printed(dataset)


def test_unknown_endpoints_become_nodes_without_features():
    edges = pd.DataFrame({"source": [100, 7, 8], "target": [7, 8, 101]})
    dataset = tables(edges=edges)
    assert dataset.ids[NODES:].tolist() == [7, 8]
    assert dataset.split[NODES:].tolist() == ["unlabelled"] * 2
    assert not dataset.problem.graph.dense_features()[NODES:].any()
    assert "2 endpoint(s) missing from the nodes table" in printed(dataset)


def test_an_endpoint_that_lost_its_zeros_is_pointed_out(write):
    dataset = tables(write("n", FOUR + "007,b\n"), write("e", "1,2\n3,7\n"))
    assert "'7' is not the same id as '007'" in printed(dataset)


def test_weights_are_divided_by_their_mean(write):
    nodes = write("n", FOUR)
    dataset = tables(nodes, write("e", "source,target,km\n1,2,100\n3,4,300\n2,3,0\n"), weight="km")
    assert weights_of(dataset)[[0, 2, 1, 0], [1, 3, 2, 0]].tolist() == [0.5, 1.5, 0, 1]
    later = DataOptions(nodes=nodes, edges=write("new", "km,target,source\n800,1,2\n"))
    assert dataset.encoding.encode(None, later)[0].adjacency[0, 1] == 4


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ("-1", "row 3, column 'weight': the weight '-1' is negative"),
        ("inf", "infinite"),
        ("x", "not a number"),
    ],
)
def test_an_impossible_weight_is_named_and_can_be_ignored(weight, message, write):
    files = write("n", FOUR), write("e", f"source,target,weight\n1,2,1\n3,4,{weight}\n")
    with pytest.raises(InputError, match=message):
        tables(*files)
    assert not tables(*files, ignore="weight").summary.weighted


def test_an_edge_filter_keeps_the_values_asked_for(write):
    files = write("n", FOUR), write("e", "source,target,kind\n1,2,Rail\n2,3,bus\n3,4,air\n")
    kept = tables(*files, edge_filter=("kind=rail", "kind=air"))
    assert links(kept) == both_ways((1, 2), (3, 4))
    for condition, message in [
        ("kind=ship", "no edge has"),
        ("kind", "COLUMN=VALUE"),
        ("k=1", "no column 'k'"),
    ]:
        with pytest.raises(InputError, match=message):
            tables(*files, edge_filter=condition)


def test_edges_that_reach_no_labelled_node_are_refused(write):
    with pytest.raises(InputError, match="no labelled node is on any edge"):
        tables(write("n", FOUR + "5,\n6,\n"), write("e", "5,6\n"))
    with pytest.raises(InputError, match="match no id"):
        tables(write("n", FOUR), write("e", "source,target\nn1,n2\n"))


@pytest.mark.parametrize("option", ["id", "label", "source", "weight", "split_column", "ignore"])
def test_an_unknown_column_is_named(option):
    with pytest.raises(InputError, match=f"no column 'scor' \\(--{option.replace('_', '-')}\\)"):
        tables(**{option: "scor"})


def test_a_named_id_that_matches_less_than_another_column_stops():
    with pytest.raises(InputError, match=r"'id', 'number'.*--id"):
        tables(node_frame(id=np.arange(96, 136), number=np.arange(100, 140)))


def test_a_few_listed_nodes_in_a_large_graph_are_found_and_not_confused_with_amounts():
    edges = pd.DataFrame({"source": np.arange(0, 40_000, 2), "target": np.arange(1, 40_000, 2)})
    for followers in ([0, 1, 39_998, 39_999], [-1, -2, -3, -4]):
        nodes = pd.DataFrame({"id": [0, 3, 4, 5], "followers": followers, "label": list("aabb")})
        assert roles(tables(nodes, edges))["id"] == "id"
    assert len(tables(nodes.assign(id=[2, 3, 4, 5]), edges).ids) == 40_000


def test_a_sorted_amount_is_not_taken_for_the_id():
    nodes = pd.DataFrame({"amount": np.arange(NODES) * 13, "label": node_frame().label})
    assert tables(nodes, edge_frame() - 100).ids.tolist() == list(range(NODES))


def test_an_edge_list_as_networkx_writes_it(write):
    text = "1 2 {'kind': 'a, b', 'weight': 3.0}\n3 4 {'weight': 1, 'x': 2}\n"
    assert weights_of(tables(write("n", FOUR), write("e", text)))[[0, 2], [1, 3]].tolist() == [
        1.5,
        0.5,
    ]
    assert not tables(write("n", FOUR), write("e", "1 2 {}\n3 4 {}\n")).summary.weighted
