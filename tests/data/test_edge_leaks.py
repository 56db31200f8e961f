"""Edges that were made from the labels are left out, and honest ones stay."""

import numpy as np
import pandas as pd
import pytest
from search_cases import planted

from egnas.data import DataOptions, load

TRUTH, EDGES = planted()
KNOWN = TRUTH[TRUTH.index % 3 > 0]
NODES = TRUTH.assign(label=KNOWN["label"])
EDGES = EDGES.assign(kind="knows")


def read(extra, nodes=NODES, **options):
    return load(None, DataOptions(nodes, pd.concat([EDGES, extra], ignore_index=True), **options))


def to_hubs(rows, hubs, kind="knows"):
    return pd.DataFrame({"source": rows["id"], "target": hubs, "kind": kind})


def within_classes(rows):
    partners = rows.groupby("label")["id"].transform(lambda ids: np.roll(ids, 1))
    return to_hubs(rows, partners, "alike")


FIRST = KNOWN[KNOWN["label"] == "c0"]
CASES = KNOWN["label"] + (KNOWN["id"] % 60).astype(str)
CLEAN = read(EDGES[:0]).summary.edges
LEAKS = {
    "node(s) 'is_c": to_hubs(KNOWN, "is_" + KNOWN["label"]),
    "node(s) 'banned'": to_hubs(FIRST[::3], "banned"),
    "'kind' is 'alike'": within_classes(KNOWN),
    "'kind' is 'case'": to_hubs(KNOWN, CASES, "case"),
    "'kind' is 'refund'": to_hubs(FIRST, "r" + FIRST["id"].astype(str), "refund"),
    "endpoints that the node table lacks": to_hubs(KNOWN, CASES),
}


@pytest.mark.parametrize("named", LEAKS)
@pytest.mark.parametrize("turned", [False, True])
def test_a_leak_is_left_out_in_training_and_in_prediction(named, turned):
    extra = LEAKS[named].rename(columns={"source": "target", "target": "source"} if turned else {})
    dataset, edges = read(extra), pd.concat([EDGES, extra], ignore_index=True)
    assert dataset.summary.edges == CLEAN
    assert any(named in note and "left out" in note for note in dataset.summary.notes)
    again, _ = dataset.encoding.encode(None, DataOptions(NODES.drop(columns="label"), edges))
    assert again.edges == CLEAN < read(extra, keep_leaks=True).summary.edges


def test_a_node_for_each_class_is_a_leak_even_if_every_row_has_a_label():
    tags = pd.DataFrame({"id": ["is_c0", "is_c1", "is_c2"]})
    nodes = pd.concat([TRUTH, tags], ignore_index=True)
    assert read(to_hubs(TRUTH, "is_" + TRUTH["label"]), nodes).summary.edges == CLEAN


@pytest.mark.parametrize(
    ("extra", "nodes"),
    [
        (to_hubs(TRUTH, "team_" + TRUTH["label"]), NODES),
        (within_classes(TRUTH), NODES),
        (within_classes(TRUTH), TRUTH),
        (to_hubs(KNOWN, "audit" + (KNOWN["id"] % 7).astype(str), "audit"), NODES),
        (to_hubs(TRUTH, TRUTH["label"] + (TRUTH["id"] % 20).astype(str), "buys"), TRUTH),
    ],
    ids=["unlabelled members", "unlabelled ends", "all labelled", "says nothing", "items"],
)
def test_honest_edges_stay(extra, nodes):
    assert read(extra, nodes).summary.edges == read(extra, nodes, keep_leaks=True).summary.edges


def test_a_tag_leaks_even_with_a_label_of_its_own_or_with_a_few_strays():
    tags = pd.DataFrame({"id": ["is_c0", "is_c1", "is_c2"], "label": ["c0", "c1", "c2"]})
    nodes = pd.concat([NODES, tags], ignore_index=True)
    assert read(to_hubs(KNOWN, "is_" + KNOWN["label"]), nodes).summary.edges == CLEAN
    tagged = TRUTH[(TRUTH.index % 3 > 0) | (TRUTH.index % 30 == 0)]
    assert read(to_hubs(tagged, "is_" + tagged["label"])).summary.edges == CLEAN


def test_a_few_newcomers_without_edges_or_labels_make_no_leak_of_the_whole_graph():
    nodes = TRUTH.assign(label=TRUTH["label"][9:])
    edges = to_hubs(TRUTH[9:], TRUTH["label"][9:] + (TRUTH["id"][9:] % 60).astype(str))
    assert load(None, DataOptions(nodes, edges)).summary.edges == len(edges)


def test_a_labelled_hub_within_its_class_is_honest():
    extra = to_hubs(FIRST[1::3], FIRST["id"].iloc[0])
    assert read(extra).summary.edges == read(extra, keep_leaks=True).summary.edges > CLEAN
