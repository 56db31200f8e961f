import gzip

import networkx as nx
import numpy as np
import pytest
from data.samples import (
    NODES,
    assert_same_graph,
    assert_same_problem,
    both_ways,
    edge_frame,
    links,
    node_frame,
    printed,
    roles,
    tables,
)

from egnas.core.errors import InputError
from egnas.data import DataOptions, load

GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
{keys}<graph edgedefault="directed">{nodes}
<edge source="n0" target="n1">{edge}</edge><edge source="n0" target="n1"/>
<edge source="n2" target="n3" directed="false"/></graph></graphml>"""


def network(kind=nx.Graph):
    graph = kind()
    graph.add_nodes_from((row.pop("id"), row) for row in node_frame().to_dict("records"))
    graph.add_edges_from(edge_frame().to_numpy().tolist())
    return graph


def arrays(**changes):
    random = np.random.default_rng(0)
    masks = np.stack([np.arange(NODES) // 2 % 4, np.arange(NODES)[::-1] // 2 % 4])
    return {
        "node_features": random.normal(50, 9, (NODES, 3)),
        "node_labels": np.arange(NODES) % 2,
        "edges": edge_frame().to_numpy() - 100,
        "train_masks": masks < 2,
        "val_masks": masks == 2,
        "test_masks": masks == 3,
        **changes,
    }


@pytest.fixture
def npz(tmp_path):
    def save(**changes):
        np.savez(
            tmp_path / "g.npz", **{k: v for k, v in arrays(**changes).items() if v is not None}
        )
        return tmp_path / "g.npz"

    return save


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", ["object", "graphml", "gml", "gml.gz"])
def test_a_network_gives_what_its_tables_give(form, directed, tmp_path):
    source, options = network(nx.MultiDiGraph), {"directed": directed}
    if form != "object":
        graph, source = source, tmp_path / f"g.{form}"
        if form == "graphml":
            nx.write_graphml(graph, source)
        else:
            # GML numbers its nodes, and NetworkX writes their keys as "label".
            for _, data in graph.nodes(data=True):
                data["topic"] = data.pop("label")
            nx.write_gml(graph, source)
            options |= {"id": "label", "label": "topic"}
    dataset = load(source, DataOptions(**options))
    assert_same_graph(dataset.problem.graph, tables(directed=directed).problem.graph)
    assert list(map(int, dataset.ids)) == node_frame().id.tolist()
    assert_same_graph(dataset.encoding.encode(source)[0], dataset.problem.graph)


def test_an_undirected_network_stays_two_way_when_directed():
    assert links(load(network(), DataOptions(directed=True))) == links(tables())


def test_network_nodes_may_be_any_objects_with_vectors_and_weights():
    graph = nx.grid_2d_graph(3, 4)
    for index, (_, data) in enumerate(graph.nodes(data=True)):
        data.update(x=np.array([index / 3, index % 5]), y=np.int64(index % 2))
    graph.edges[(0, 0), (0, 1)]["weight"] = 3
    dataset = load(graph, DataOptions(label="y"))
    assert dataset.ids.tolist() == list(graph)
    assert (dataset.classes, dataset.encoding.width) == ([0, 1], 2)
    adjacency = dataset.problem.graph.adjacency
    assert adjacency[0, 1] == pytest.approx(3 * adjacency[1, 2])


def test_gml_may_repeat_an_edge_without_saying_so(write):
    nodes = "".join(f'node [ id {n} label "Zoë {n}" value {n % 2} ]\n' for n in range(1, 5))
    text = f'Creator "me"\ngraph\n[ directed 1\n{nodes}' + "edge [ source 1 target 2 ]\n" * 2 + "]"
    dataset = load(write("g.GML", text), DataOptions(label="value"))
    assert links(dataset) == both_ways((1, 2))
    assert "only with --directed" in printed(dataset)


def test_graphml_as_gephi_writes_it(write):
    keys = '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>'
    kinds = {
        "team": "string",
        "tags": "liststring",
        "r": "int",
        "g": "int",
        "b": "int",
        "x": "float",
    }
    keys += "".join(
        f'<key id="{k}" for="node" attr.name="{k}" attr.type="{t}"/>' for k, t in kinds.items()
    )
    nodes = "".join(
        f'<node id="n{n}"><data key="team">{n % 2}</data><data key="tags">t{n // 2}</data>'
        + "".join(f'<data key="{key}">{n}</data>' for key in "rgbx")
        + "</node>"
        for n in range(4)
    )
    text = GRAPHML.format(keys=keys, nodes=nodes, edge='<data key="w">8</data>')
    dataset = load(
        write("g.graphml.gz", gzip.compress(text.encode())),
        DataOptions(label="team", directed=True),
    )
    assert links(dataset) == {("n0", "n1"), *both_ways(("n2", "n3"))}
    assert [roles(dataset)[name] for name in ("tags", "r", "x")] == [
        "feature category, 2 values",
        "ignored",
        "ignored",
    ]
    adjacency = dataset.problem.graph.adjacency
    assert adjacency[1, 0] == pytest.approx(5 * adjacency[2, 3])


def test_graphml_as_yed_writes_it(write):
    keys = '<key id="d0" for="node" yfiles.type="nodegraphics"/>'
    keys += '<key id="d1" for="node" attr.name="team"/>'
    nodes = "".join(
        f'<node id="n{n}"><data key="d1"><![CDATA[t{n % 2}]]></data><data key="d0"><y:ShapeNode>'
        f'<y:Geometry x="{n}" y="1"/><y:NodeLabel>Name{n}</y:NodeLabel></y:ShapeNode></data></node>'
        for n in range(4)
    )
    path = write("g.graphml", GRAPHML.format(keys=keys, nodes=nodes, edge=""))
    dataset = load(path, DataOptions(label="team", id="label"))
    assert dataset.classes == ["t0", "t1"]
    assert links(dataset) == both_ways(("Name0", "Name1"), ("Name2", "Name3"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gml", "graph [ node [", "not a valid GML file"),
        ("g.gml", "", "is empty"),
        ("g.graphml", "<graphml><graph>", "not a valid GraphML file"),
        ("g.graphml", "<html/>", "no <graph>"),
        ("g.graphml", "<graphml><graph/></graphml>", "no nodes"),
        ("g.npz", "text", r"not a valid \.npz"),
    ],
)
def test_a_damaged_graph_file_is_named(name, text, message, write):
    with pytest.raises(InputError, match=message):
        load(write(name, text))


def test_an_npz_holds_several_splits(npz):
    dataset = load(npz(), DataOptions(split=1))
    assert dataset.classes == [0, 1]
    assert (dataset.split == "test").tolist() == arrays()["test_masks"][1].tolist()
    assert links(dataset) == {(a - 100, b - 100) for a, b in links(tables())}
    assert np.abs(dataset.problem.graph.dense_features().mean()) < 0.3
    again = dataset.encoding.encode(npz(node_labels=None, train_masks=None))[0]
    assert_same_graph(again, dataset.problem.graph)
    with pytest.raises(InputError, match="--split 0 to 1"):
        load(npz(), DataOptions(split=2))
    with pytest.raises(InputError, match=r"has 2 features.*trained on 3"):
        dataset.encoding.encode(npz(node_features=np.ones((NODES, 2))))


def test_labels_outside_the_masks_do_not_count(npz):
    tested = arrays()["test_masks"][0]
    assert_same_problem(
        load(npz()), load(npz(node_labels=np.where(tested, -1, np.arange(NODES) % 2)))
    )


def test_constant_features_give_way_to_structural_ones(npz):
    assert not load(npz(node_features=np.ones((NODES, 1)))).encoding.has_own_features


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"node_labels": np.array([{}] * NODES)}, "plain arrays"),
        ({"node_labels": np.arange(3)}, "a label for each of 40 nodes"),
        ({"edges": None}, "no array 'edges'"),
        ({"edges": np.array([[0, 1], [2, 40], [1, 2]])}, "edge 1 has an endpoint outside 0 to 39"),
        (
            {"node_features": np.where(np.eye(NODES, 3, -2), np.inf, 1)},
            "row 2, column 0 is infinite",
        ),
        ({"edge_weights": -np.ones(2 * NODES)}, "negative"),
        ({"val_masks": np.ones((2, NODES), bool)}, "in two of the masks"),
    ],
)
def test_a_faulty_array_is_named(changes, message, npz):
    with pytest.raises(InputError, match=message):
        load(npz(**changes))


def test_a_data_object_gives_what_its_arrays_give(npz):
    import torch
    from torch_geometric.data import Data

    given = {name: torch.as_tensor(array) for name, array in arrays().items()}
    data = Data(
        x=given["node_features"],
        y=given["node_labels"],
        edge_index=given["edges"].T,
        **{f"{part}_mask": given[f"{part}_masks"].T for part in ("train", "val", "test")},
    )
    dataset = load(data, DataOptions(split=1))
    assert_same_problem(dataset, load(npz(), DataOptions(split=1)))
    assert_same_graph(dataset.encoding.encode(data)[0], dataset.problem.graph)
    assert dataset.encoding.encode(Data(x=data.x[:1]))[0].nodes == 1

    ticks = torch.stack([data.y, 1 - data.y, torch.ones(NODES)], dim=1)
    other = load(Data(x=torch.eye(NODES).to_sparse(), y=ticks, edge_index=data.edge_index))
    assert other.problem.task.name == "several labels"
    assert other.problem.graph.features.nnz == NODES


def test_a_model_of_a_network_reads_tables():
    dataset = load(network())
    graph, _ = dataset.encoding.encode(None, DataOptions(nodes=node_frame(), edges=edge_frame()))
    assert_same_graph(graph, dataset.problem.graph)
