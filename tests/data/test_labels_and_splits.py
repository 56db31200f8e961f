import numpy as np
import pandas as pd
import pytest
from data.samples import (
    NODES,
    assert_same_graph,
    assert_same_problem,
    edge_frame,
    node_frame,
    printed,
    tables,
)
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import DataOptions
from egnas.tasks import Classes

SPLIT = [
    "train",
    "Train",
    "val",
    "TRAIN",
    "train",
    "valid",
    "test",
    "test",
    "validation",
    "test",
] * 4


def labelled(write, *values, **options):
    labels = [values[index % len(values)] for index in range(NODES)]
    return tables(write("nodes.csv", node_frame(label=labels).to_csv(index=False)), **options)


def label_sets(dataset):
    sets = {}
    for part in (dataset.problem.train, dataset.problem.validation, dataset.holdout):
        for node, ticks in zip(part.nodes, part.labels, strict=True):
            sets[dataset.ids[node]] = {dataset.classes[index] for index in np.flatnonzero(ticks)}
    return sets


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (("5", "1"), [1, 5]),
        (("1", "-1"), [-1, 1]),
        (("10", "9", "9.0", ""), [9, 10]),
        (("0.5", "1.5"), [0.5, 1.5]),
        (("01", "1"), ["01", "1"]),
        (("true", "false"), ["false", "true"]),
        (("NA", "DE", ""), ["DE", "NA"]),
        (("caf\u00e9", "cafe\u0301 ", "tea"), ["café", "tea"]),
    ],
)
def test_labels_are_any_values(values, classes, write):
    assert labelled(write, *values).classes == classes


@pytest.mark.parametrize(
    ("values", "classes"),
    [([True, False], [False, True]), (["2", "1"], ["1", "2"]), ([1, 5, None, 5], [1, 5])],
)
def test_a_frames_labels_keep_their_kind(values, classes):
    found = tables(node_frame(label=values * (NODES // len(values)))).classes
    assert [(type(value), value) for value in found] == [(type(value), value) for value in classes]


def test_a_blank_means_unlabelled(write):
    dataset = labelled(write, "a", "b", "", " ")
    assert set(dataset.split[2::4]) | set(dataset.split[3::4]) == {"unlabelled"}


@pytest.mark.parametrize("word", ["NA", "?", "unknown", "Unknown", "-1"])
def test_a_word_for_missing_stops_until_it_is_explained(word, write):
    with pytest.raises(InputError, match=r"nodes\.csv, column 'label'.*--unlabelled"):
        labelled(write, "0", "1", word)
    assert labelled(write, "0", "1", word, unlabelled=word).classes == [0, 1]
    assert len(labelled(write, "0", "1", word, unlabelled="").classes) == 3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (("a", ""), "only one class, 'a'"),
        (("",), "no label"),
        (("Spam", "spam", "ham"), "differ only in letter case"),
        (("spam.", "spam", "ham"), "'spam' and 'spam.' differ only"),
        (("\uff53pam", "spam", "ham"), "differ only"),
        ([f"case {number}" for number in range(NODES)], "nearly every node has a label of its own"),
    ],
)
def test_labels_that_cannot_be_learnt_are_refused(values, message, write):
    with pytest.raises(InputError, match=message):
        labelled(write, *values)


def test_the_label_is_asked_for_unless_its_name_tells():
    with pytest.raises(InputError, match="name the column to predict with --label"):
        tables(node_frame().rename(columns={"label": "topic"}))


@pytest.mark.parametrize(
    "cells",
    [("a|b", "b"), ("a; b", "b"), ("a,b", "b"), ("['a', 'b']", "['b']"), (["a", "b"], ["b"])],
)
def test_a_cell_may_hold_several_labels(cells):
    nodes = node_frame(label=[*cells] * 19 + [None, None])
    dataset = tables(nodes, label="label", multi_label=True)
    sets = label_sets(dataset)
    assert (sets[100], sets[101], len(sets)) == ({"a", "b"}, {"b"}, 38)
    assert dataset.problem.task.metric == "micro-f1"


@pytest.mark.parametrize("separator", [" ", ","])
@pytest.mark.parametrize("header", ["", "node labels\n"])
def test_every_field_after_the_id_may_be_a_label(separator, header, write):
    text = (header + "1 7 8 9 \n2 7\n3 8 9\n4\n5 7\n6 8\n").replace(" ", separator)
    nodes, edges = write("n", text), write("e", "1 2\n")
    dataset = tables(nodes, edges, multi_label=True)
    assert label_sets(dataset) == {1: {7, 8, 9}, 2: {7}, 3: {8, 9}, 5: {7}, 6: {8}}
    assert not dataset.encoding.has_own_features
    again = dataset.encoding.encode(None, DataOptions(nodes=nodes, edges=edges))[0]
    assert_same_graph(again, dataset.problem.graph)


def test_several_labels_as_repeated_rows_or_as_ticks(write):
    edges, expected = write("e", "1 2\n"), {1: {"a", "b"}, 2: {"a"}, 3: {"a"}, 4: {"b"}}
    for text in ("id,label\n1,a\n1,b\n2,a\n3,a\n4,b\n", "id,a,b\n1,1,1\n2,1,0\n3,1,0\n4,0,1\n"):
        assert label_sets(tables(write("n", text), edges, multi_label=True)) == expected


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(0, 5))
def test_a_drawn_split_is_stratified_and_trains_on_every_class(sizes, seed):
    labels = np.arange(len(sizes) + 1).repeat([10, *sizes])
    edges = pd.DataFrame({"source": [], "target": []})
    dataset = tables(pd.DataFrame({"size": labels % 2, "label": labels}), edges, seed)
    assert set(dataset.problem.train.labels) == set(labels)
    for part in (dataset.problem.validation, dataset.holdout):
        assert (labels[part.nodes] == part.labels).all()
        counts = np.bincount(part.labels, minlength=len(sizes) + 1)
        assert (np.abs(counts - 0.2 * np.bincount(labels)) < 1).all()


def test_the_seed_decides_the_split():
    first, again, other = (tables(seed=seed).split.tolist() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("options", [{}, {"split_column": "part"}])
def test_a_split_column_is_used_and_is_no_feature(options):
    dataset = tables(node_frame(part=SPLIT), **options)
    assert dataset.summary.split == {"train": 16, "validation": 12, "test": 12, "unlabelled": 0}
    assert dataset.split[:3].tolist() == ["train", "train", "validation"]
    assert dataset.encoding.width == tables().encoding.width


def test_a_split_may_lack_validation_or_test_nodes():
    dataset = tables(node_frame(split=["train"] * 30 + ["test"] * 8 + [None] * 2))
    assert dataset.summary.split == {"train": 24, "validation": 6, "test": 8, "unlabelled": 2}
    assert not len(tables(node_frame(split=["train"] * 30 + ["val"] * 10)).holdout.nodes)


def test_a_faulty_split_is_named():
    with pytest.raises(InputError, match="row 39, column 'split': 'tset' is no part"):
        tables(node_frame(split=[*SPLIT[:-1], "tset"]))
    with pytest.raises(InputError, match="no labelled node is in 'train'"):
        tables(node_frame(part=["val", "val", "test", "test"] * 10), split_column="part")
    with pytest.raises(InputError, match="choose one with --split-column"):
        tables(node_frame(first=SPLIT, second=SPLIT[::-1]))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("replacement", ["sport", "new", "?", "a;b", None])
def test_test_labels_change_nothing_but_the_holdout(replacement, multi_label):
    nodes = node_frame(split=SPLIT, hint=["x", "y"] * 20)
    changed = nodes.assign(label=nodes.label.mask(nodes.split == "test", replacement))
    before, after = (tables(n, label="label", multi_label=multi_label) for n in (nodes, changed))
    assert_same_problem(before, after)
    assert before.encoding == after.encoding
    assert "'hint' gives the label away" in printed(after)
    assert {**before.summary.to_dict(), "split": 0} == {**after.summary.to_dict(), "split": 0}
    if replacement == "new" and not multi_label:
        assert after.holdout.labels.tolist() == [-1] * 12


def test_a_rare_class_is_not_scored_by_accuracy():
    nodes = pd.DataFrame({"x": np.arange(4010) % 7, "label": [0] * 4000 + [1] * 10})
    problem = tables(nodes, edge_frame()).problem
    assert problem.task.metric == "average-precision"
    assert problem.task.class_weights == (1, 400)
    assert problem.validation.labels.sum() == 2


def test_every_metric_can_be_chosen():
    assert [tables(metric=metric).problem.task.metric for metric in Classes.metrics] == [
        *Classes.metrics
    ]
    with pytest.raises(InputError, match="unknown metric"):
        tables(metric="f2")


def test_a_misspelt_word_for_unlabelled_does_not_leave_a_class(write):
    with pytest.raises(InputError, match="no label is 'tbd', but some are 'TBD'"):
        labelled(write, "a", "b", "TBD", unlabelled="tbd")
