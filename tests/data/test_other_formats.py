"""The same graph in every format and shape."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from data.samples import both_ways, links, printed, roles, tables
from scipy import io, sparse

from egnas.core.errors import InputError
from egnas.data import DataOptions, load

COUNT = 12
NAMES = [f"n{at}" for at in range(COUNT)]
PAIRS = [(at, (at + step) % COUNT) for at in range(COUNT) for step in (1, 5)[: 1 + at % 2]]
NAMED = [(NAMES[a], NAMES[b]) for a, b in PAIRS]
NODES = pd.DataFrame({"id": NAMES, "label": ["a", "b"] * 6})
NUMBERED = NODES.assign(id=range(1, COUNT + 1))
MATRIX = pd.DataFrame(
    sparse.coo_array(([1] * len(PAIRS), np.transpose(PAIRS))).toarray(), NAMES, NAMES
)
NEIGHBOURS = {a: [end for start, end in NAMED if start == a] for a in NAMES}


def lines(head, form, rows=NAMED):
    return head + "".join(form.format(*row) + "\n" for row in rows)


VERTICES = lines(f"*Network a\n*Vertices {COUNT}\n", '{} "{}"', enumerate(NAMES, start=1))
FROM_ONE = [(a + 1, b + 1) for a, b in PAIRS]
EDGE_FILES = {
    "a.net": lines(VERTICES + "*Arcs\n", "{} {}", FROM_ONE) + "*Edges\n",
    "list.net": lines(VERTICES + "% note\n*Arcslist\n", "{} {}", FROM_ONE),
    "matrix.net": VERTICES + "*Matrix\n" + MATRIX.to_csv(sep=" ", index=False, header=False),
    "a.sif": lines("", "{} pp {}", ((a, " ".join(ends)) for a, ends in NEIGHBOURS.items())),
    "named.csv": MATRIX.to_csv(),
    "corner.csv": MATRIX.to_csv(index_label="id", sep=";"),
    "reordered.csv": MATRIX[NAMES[::-1]].to_csv(),
    "above.csv": MATRIX.to_csv(index=False),
    "beside.csv": MATRIX.to_csv(header=False),
    "bare.txt": MATRIX.to_csv(sep=" ", index=False, header=False),
    "cytoscape.csv": lines("SUID,interaction,name\n", "7,pp,{} (interacts with) {}"),
    "neo4j.csv": lines(":START_ID(Person),:END_ID(Person),:TYPE\n", "{},{},KNOWS"),
    "bars.csv": lines("id,friends\n", "{},{}", ((a, "|".join(e)) for a, e in NEIGHBOURS.items())),
    "lists.csv": lines("source,target\n", '{},"{}"', NEIGHBOURS.items()),
}


@pytest.mark.parametrize("name", EDGE_FILES)
def test_edges_in_any_shape(name, write):
    dataset = tables(NODES, write(name, EDGE_FILES[name]), directed=True)
    assert (len(dataset.ids), links(dataset)) == (COUNT, {*NAMED})


def test_frames_may_hold_a_matrix_or_lists():
    listed = pd.DataFrame({"source": NAMES, "target": NEIGHBOURS.values()})
    for edges in (MATRIX, listed):
        assert links(tables(NODES, edges, directed=True)) == {*NAMED}


def test_files_that_number_their_nodes(write, tmp_path):
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(MATRIX.to_numpy()))
    for edges in (tmp_path / "a.mtx", write("a.net", EDGE_FILES["a.net"])):
        assert links(tables(NUMBERED, edges, directed=True)) == {*FROM_ONE}
        with pytest.raises(InputError, match="holds no labels; give it as --edges"):
            load(edges)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["gexf", "json", "cyjs", "net"])
def test_whole_graphs_as_networkx_writes_them(suffix, kind, tmp_path):
    graph, path = kind(), tmp_path / f"g.{suffix}"
    graph.add_nodes_from((name, {"team": "ab"[at % 2]}) for at, name in enumerate(NAMES))
    graph.add_edges_from(NAMED, weight=2.0)
    if suffix in ("gexf", "net"):
        (nx.write_gexf if suffix == "gexf" else nx.write_pajek)(graph, path)
    else:
        data = (
            nx.cytoscape_data(graph)
            if suffix == "cyjs"
            else nx.node_link_data(graph, edges="links")
        )
        path.write_text(json.dumps(data))
    dataset = load(
        path, DataOptions(label="team", directed=True, id="name" if suffix == "net" else None)
    )
    assert links(dataset) == ({*NAMED} if graph.is_directed() else both_ways(*NAMED))
    assert dataset.classes == ["a", "b"] and dataset.summary.weighted


def test_each_edge_may_say_whether_it_has_a_direction(write):
    nodes = lines("", '<node id="{}"><data key="label">{}</data></node>', NODES.to_numpy())
    graphml = f"""<graphml><key id="label" for="node"/><graph edgedefault="undirected">{nodes}
    <edge source="n0" target="n1" directed="1"/><edge source="n2" target="n3"/></graph></graphml>"""
    nodes = lines(
        "",
        '<node id="{}" label="x"><attvalues><attvalue for="0" value="{}"/></attvalues></node>',
        NODES.to_numpy(),
    )
    gexf = f"""<gexf xmlns="http://www.gexf.net/1.2draft"><graph><attributes class="node">
    <attribute id="0" title="label" type="string"/></attributes><nodes>{nodes}</nodes><edges>
    <edge source="n0" target="n1" type="directed"/><edge source="n2" target="n3"/>
    </edges></graph></gexf>"""
    gephi = write("e", "Source,Target,Type\nn0,n1,Directed\nn2,n3,Undirected\n")
    for source in (write("g.graphml", graphml), write("g.gexf", gexf), None):
        dataset = (
            load(source, DataOptions(directed=True))
            if source
            else tables(NODES, gephi, directed=True)
        )
        assert links(dataset) == {("n0", "n1"), *both_ways(("n2", "n3"))}
    with pytest.raises(InputError, match="has hyperedges"):
        load(write("h.graphml", graphml.replace("</graph>", "<hyperedge/></graph>")))


def test_gml_numbers_as_c_writes_them(write):
    def read(*values):
        rows = [(at, at % 2, values[at % len(values)]) for at in range(COUNT)]
        text = lines("graph [\n", 'node [ id {} y {} inf 2 about "1e-05" mass {} ]', rows) + "]"
        return load(write("g.gml", text)).problem.graph.dense_features()

    np.testing.assert_equal(read("1e-05", "NaN", "2E+1"), read("0.00001", "NAN", "20"))
    with pytest.raises(InputError, match=r"'mass'.*is infinite"):
        read("1.5", "-Inf")


def test_neo4j_exports_both_tables_in_one_file(write):
    text = lines("_id,_labels,kind,_start,_end,_type\n", "{},:Person,{},,,", NUMBERED.to_numpy())
    path = write("all.csv", lines(text, ",,,{},{},KNOWS", FROM_ONE))
    assert links(tables(path, path, label="kind", directed=True)) == {*FROM_ONE}


def test_sparse_features_and_lists_of_nodes(tmp_path):
    import torch
    from torch_geometric.data import Data

    x, adjacency = sparse.csr_array(np.eye(COUNT)), sparse.csr_array(MATRIX.to_numpy())
    parts = {"train_idx": [0, 1, 2, 3], "val_idx": [4, 5], "test_idx": [6, 7, 8]}
    stored = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in (("attr", x), ("adj", adjacency))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "g.npz", labels=np.arange(COUNT) % 2, **stored, **parts)
    data = Data(x=x, y=torch.arange(COUNT) % 2, edge_index=torch.tensor(PAIRS).T, **parts)
    for source in (tmp_path / "g.npz", data):
        dataset = load(source, DataOptions(directed=True))
        assert dataset.summary.split == {"train": 4, "validation": 2, "test": 3, "unlabelled": 3}
        assert (dataset.problem.graph.features.nnz, links(dataset)) == (COUNT, {*PAIRS})


RATINGS = np.array(
    [(user, 1 + (user * step) % 7) for user in range(1, COUNT + 1) for step in (1, 3)]
)


@pytest.mark.parametrize(
    "head",
    [
        "user_id,item_id\n",
        "userId,movieId\n",
        "% bip unweighted\n",
        ":START_ID(User),:END_ID(Film)\n",
    ],
)
def test_two_kinds_of_id_stay_apart(head, write):
    edges = write("e", lines(head, "{},{}", RATINGS))
    dataset = tables(NUMBERED, edges)
    assert len(dataset.ids) == COUNT + 7 and "another kind of node" in printed(dataset)
    assert dataset.ids[:COUNT].tolist() == NUMBERED["id"].tolist()
    assert dataset.encoding.encode(None, DataOptions(NUMBERED, edges))[0].nodes == COUNT + 7
    assert len(tables(NUMBERED, edges, bipartite=False).ids) == COUNT


def test_the_node_table_may_hold_either_kind():
    edges = pd.DataFrame(RATINGS, columns=["user_id", "item_id"]).assign(rating=3)
    dataset = tables(NUMBERED[:7].rename(columns={"id": "item_id"}), edges)
    assert len(dataset.ids) == COUNT + 7 and "user_id:12" in dataset.ids
    assert roles(dataset, "edges")["rating"] == "unused constant"


@pytest.mark.parametrize(
    "head",
    [
        "user_id,friend_id",
        "source,target",
        "id_1,id_2",
        "payer,payee",
        "a,b",
        "user_id,followed_user_id",
    ],
)
def test_two_ends_of_one_kind_stay_together(head, write):
    assert len(tables(NUMBERED, write("e", lines(head + "\n", "{},{}", RATINGS))).ids) == COUNT


def test_where_it_is_unclear_an_option_decides(write):
    edges = write("e", lines("plant_id,bee_id\n", "{},{}", RATINGS))
    with pytest.raises(InputError, match=r"'plant_id' and 'bee_id' share numbers.*--bipartite"):
        tables(NUMBERED, edges)
    assert [len(tables(NUMBERED, edges, bipartite=b).ids) for b in (True, False)] == [19, 12]
