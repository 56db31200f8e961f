"""Reading molecules and whole graphs: every form gives the same, and splits keep groups whole."""

import gzip
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from graph_cases import RINGS, as_tables, graph_dataset, molecules, networks
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from torch_geometric.data import Data

from egnas import InputError, chemistry
from egnas.core.collection import dealt
from egnas.data import DataOptions, load
from egnas.data.graphs.measures import node_measures
from egnas.data.raw import Layout
from egnas.data.read import parts
from egnas.data.read.graphs.molecules import expected_of
from egnas.data.read.sources import read_graph

MOLECULES = molecules()


def of_molecules(table, **options):
    return load(options=DataOptions(molecules=table, **{"label": "size", **options}))


def assert_alike(one, other):
    one, other = one.problem.graph, other.problem.graph
    np.testing.assert_allclose(one.features, other.features, atol=1e-5)
    assert (one.substructures != other.substructures).nnz == 0
    assert one.collection.sizes == other.collection.sizes


def test_tables_with_either_kind_of_id_give_what_networkx_does():
    tables = as_tables(networks())
    assert_alike(load(options=DataOptions(**tables)), graph_dataset())
    nodes, edges = tables["nodes"], tables["edges"]
    nodes["id"] += 100 * nodes["graph"]
    edges[["source", "target"]] += 100 * edges.pop("graph").to_numpy()[:, None]
    both_ways = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    mixed = {
        "nodes": nodes.sample(frac=1, random_state=0),
        "edges": both_ways.reset_index(drop=True),
    }
    assert_alike(load(options=DataOptions(**tables | mixed, graph_id="graph")), graph_dataset())


def test_the_tu_format_gives_what_pyg_does(tmp_path):
    graphs = [nx.convert_node_labels_to_integers(each) for each in networks()]
    firsts = np.cumsum([0, *map(len, graphs)])
    masses = [[[round(own["mass"], 3)] for _, own in each.nodes(data=True)] for each in graphs]
    files = {
        "A": np.vstack([np.array(each.edges) + firsts[at] + 1 for at, each in enumerate(graphs)]),
        "graph_indicator": np.arange(1, 91).repeat(np.diff(firsts)),
        "graph_labels": np.arange(90) % 2,
        "node_attributes": np.vstack(masses),
    }
    (folder := tmp_path / "SET").mkdir()
    for name, values in files.items():
        np.savetxt(folder / f"SET_{name}.txt", values, "%g", ", ")
    objects = [
        Data(torch.tensor(own), torch.tensor([*each.edges]).T, y=torch.tensor([at % 2]))
        for at, (each, own) in enumerate(zip(graphs, masses, strict=True))
    ]
    for path in folder, shutil.make_archive(folder, "zip", tmp_path, "SET"):
        assert_alike(found := load(path), load(objects))
        assert (found.classes, found.ids[0]) == ([0, 1], 1)
    (folder / "SET_A.txt").write_text("1, 20\n")
    with pytest.raises(InputError, match=r"SET_A\.txt: each edge must join two nodes of one graph"):
        load(folder)


def test_a_label_that_was_copied_to_the_nodes_is_left_out():
    tables = as_tables(networks())
    tables["nodes"] = tables["nodes"].merge(tables["graphs"])
    assert_alike(load(options=DataOptions(**tables)), graph_dataset())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"edges": t["edges"].drop(columns="graph")}, "no column 'graph'.*ids recur"),
        (lambda t: {"nodes": t["nodes"].assign(id=t["nodes"]["id"] // 2)}, "node '0' twice"),
        (lambda t: {"nodes": t["nodes"].assign(graph="x")}, "'x' is no graph"),
        (lambda t: {"edges": None}, "with --edges"),
        (lambda t: {"task": "links"}, "for one graph"),
    ],
)
def test_faulty_tables_are_refused(change, message):
    tables = as_tables(networks())
    with pytest.raises(InputError, match=message):
        load(options=DataOptions(**tables | change(tables)))


def test_triangles_are_those_that_networkx_counts():
    graphs = [nx.gnp_random_graph(12, 0.4, seed) for seed in range(20)]
    for at, each in enumerate(graphs):
        each.graph["label"] = at % 2
    found = node_measures(load(graphs).problem.graph.collection)[:, 3]
    np.testing.assert_allclose(found, [v for e in graphs for v in nx.clustering(e).values()])


@settings(max_examples=10)
@given(st.integers(1, 999))
def test_a_molecule_is_the_same_however_it_is_written(seed):
    written = ["C[C@H](N)C(=O)O", "F/C=C/Cl", "[Na+].[O-]c1ccccc1", "Cn1cnc2c1c(=O)n(C)c(=O)n2C"]
    again = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(e), 1, seed)[0] for e in written]
    names = chemistry.descriptor_names()
    np.testing.assert_equal(*(chemistry.read_molecules(e, names) for e in (written, again)))


@pytest.mark.parametrize("split_by", [None, "random", "batch"])
def test_a_molecule_that_is_written_twice_lies_on_one_side(split_by):
    twins = MOLECULES[::2].assign(
        smiles=[Chem.MolToSmiles(Chem.MolFromSmiles(e)) for e in MOLECULES["smiles"][::2]]
    )
    table = pd.concat([MOLECULES, twins], ignore_index=True).assign(batch=np.arange(270) // 2)
    dataset = of_molecules(table, split_by=split_by)
    sides = np.array(dataset.split, object)
    for at, (_, held) in enumerate(dataset.problem.in_folds(4).splits):
        sides[held.nodes] = f"fold {at}"
    np.testing.assert_array_equal(sides[:180:2], sides[180:])
    assert len({*sides}) == 5
    groups = sides[:180].reshape(-1, 2 if split_by else 180 // len(RINGS))
    assert (groups == groups[:, :1]).all() == (split_by != "random")


def test_in_a_given_split_a_twin_follows_the_held_out_row():
    table = MOLECULES.assign(split=np.where(np.arange(180) % 4, "train", "test"))
    table.loc[1, "smiles"] = "OCc1ccccc1"
    assert of_molecules(table).split[:3].tolist()[:2] == ["test", "test"]


@given(st.integers(0, 999))
def test_dealing_keeps_groups_whole_and_spreads_a_rare_class(seed):
    random = np.random.default_rng(seed)
    groups, strata = random.integers(150, size=300), np.zeros(300, int)
    strata[np.unique(groups, return_index=True)[1][:10]] = 1
    hands = dealt(groups, strata, 5, seed)
    assert len({*zip(groups, hands, strict=True)}) == len({*groups})
    assert np.bincount(hands[strata == 1], minlength=5).min() >= 1
    assert np.ptp(np.bincount(hands)) < 15


def test_other_columns_are_features_only_when_asked_for():
    assert of_molecules(MOLECULES[:40]).encoding.columns == ()
    assert [e.name for e in of_molecules(MOLECULES[:40], use="polar").encoding.columns] == ["polar"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": ["size", "polar"]}, "'size' is a number and 'polar' has classes"),
        ({"smiles": "polar"}, "holds no SMILES"),
        ({"use": "size"}, "another role"),
        ({"nodes": MOLECULES}, "--nodes does not apply"),
    ],
)
def test_faulty_molecules_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        of_molecules(MOLECULES[:60].assign(size=np.arange(60) / 7), **options)


@pytest.mark.parametrize("form", ["csv", "utf-16", "gz", "smi", "parquet"])
def test_a_file_in_parts_has_the_rows_of_the_whole(form, tmp_path, monkeypatch):
    table = MOLECULES.assign(note=['a "long"\nnote é'] * 180)
    text, path = (
        "A title\n" + table.to_csv(index=False).replace('é"\n', 'é"\n\n'),
        tmp_path / "m.csv",
    )
    if form == "parquet":
        table.to_parquet(path)
    elif form == "smi":
        path.write_text("\n".join(f"{each} name{at}" for at, each in enumerate(table["smiles"])))
    else:
        content = text.encode("utf-16" if form == "utf-16" else "utf-8")
        path.write_bytes(gzip.compress(content) if form == "gz" else content)

    def rows():
        found = parts.table_parts(path, expected_of(DataOptions(), None), None)
        return [
            pair
            for e in found
            for pair in zip(e.row_numbers, e[e.names[0]].to_pylist(), strict=True)
        ]

    whole = rows()
    monkeypatch.setattr(parts, "PART_BYTES", 900)
    assert rows() == whole
    assert [text for _, text in whole] == table["smiles"].tolist()


@pytest.mark.parametrize("labels", [["size", "other"], ["polar", "odd"]])
def test_a_copy_of_one_of_several_labels_is_left_out(labels):
    table = MOLECULES.assign(other=np.arange(180) / 7, odd=np.arange(180) % 2)
    dataset = of_molecules(table.assign(copy=table[labels[1]]), label=labels, use="copy")
    assert dataset.encoding.columns == ()


def test_a_model_that_reads_the_nodes_columns_needs_them():
    with pytest.raises(InputError, match="a feature that the model needs"):
        graph_dataset().encoding.encode(None, DataOptions(edges=as_tables(networks(3))["edges"]))


@pytest.mark.parametrize(
    ("text", "ids", "smiles"),
    [
        ("C1CC\nCCN\n", [0, 1], ["C1CC", "CCN"]),
        ("CCO ethanol\nCC(=O)O acetic acid\n", ["ethanol", "acetic acid"], ["CCO", "CC(=O)O"]),
        ("Name,Structure,B\nethanol,CCO,x\namine,CCN,y", ["ethanol", "amine"], ["CCO", "CCN"]),
        ("target_id,mol_id,smiles\nT,7,CCO\nT,8,CCN", [7, 8], ["CCO", "CCN"]),
    ],
)
def test_files_as_chemists_write_them(text, ids, smiles, tmp_path):
    (path := tmp_path / "new.smi").write_text(text)
    keys = read_graph(None, DataOptions(molecules=path), Layout(whole="molecules")).keys
    assert (keys.ids.tolist(), keys.smiles.tolist()) == (ids, smiles)
