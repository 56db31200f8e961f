"""Picks the reader for whatever a user calls a graph."""

import sys
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from egnas.core.collector import uncollected
from egnas.core.errors import InputError
from egnas.data.cells import quoted
from egnas.data.options import LINKS, DataOptions
from egnas.data.raw import Layout, RawGraph
from egnas.data.read.arrays import read_data, read_npz
from egnas.data.read.database.examples import read_database
from egnas.data.read.digits import read_digits
from egnas.data.read.files import File
from egnas.data.read.formats import NETWORK_READERS
from egnas.data.read.formats.network import from_networkx
from egnas.data.read.graphs.examples import read_graphs
from egnas.data.read.graphs.molecules import read_molecules
from egnas.data.read.graphs.objects import from_data_list, from_networkx_list
from egnas.data.read.graphs.tables import read_graph_tables
from egnas.data.read.graphs.tu import indicator_files, read_tu
from egnas.data.read.networks import read_network
from egnas.data.read.planetoid import FOLDERS, read_planetoid
from egnas.data.read.tables import read_tables

NAMES = (*FOLDERS, "digits")
FORMATS = (
    f"a file that ends in {', '.join(NETWORK_READERS)} or .npz, graphs in the TU format, "
    "--nodes and --edges, --tables, or --molecules"
)
# Options that a kind of input has no use for are refused, so that none is silently dropped.
NOT_FOR_NETWORKS = ("nodes", "edges", "source", "target", "split")
NOT_FOR_ARRAYS: tuple[str, ...] = (
    "nodes",
    "edges",
    "features",
    "id",
    "source",
    "target",
    "split_column",
)
NOT_FOR_ARRAYS += ("event_time", "as_of", "edge_label")
NOT_FOR_DATABASES = (*NOT_FOR_NETWORKS, "features", "weight", "edge_filter", "bipartite")
NOT_FOR_LINKS = ("tables", "label", "as_of", "multi_label", "positive", "unlabelled")
NOT_FOR_EDGE_LABELS = ("tables", "label", "features", "as_of", "weight")
NOT_FOR_NAMES = (*NOT_FOR_ARRAYS, "label", "weight", "ignore", "multi_label", "edge_filter")
NOT_FOR_WHOLE: tuple[str, ...] = ("tables", "examples", "entity", "schema", "features", "split")
NOT_FOR_WHOLE += ("as_of", "event_time", "edge_label", "weight", "bipartite")
OF_GRAPH_TABLES = ("graphs", "graph_id", "nodes", "edges", "source", "target", "edge_filter")
OF_MOLECULES = ("smiles", "use")


def read_graph(
    graph: object, options: DataOptions, layout: Layout | None = None, workers: int = 1
) -> RawGraph:
    """With the `layout` of a trained model, labels are read only if it wants them."""
    whole = _whole_kind(graph, options, layout)
    if layout and whole != layout.whole:
        kinds = {
            "molecules": "--molecules",
            "graphs": "a list, tables or files of graphs",
            None: "one graph",
        }
        raise InputError(f"the model was trained on {kinds[layout.whole]}; give it the same")
    if whole:
        return _read_whole(graph, options, layout, workers)
    _refuse(options, (*OF_MOLECULES, "graph_id"), "data without --molecules or --graphs")
    if options.labels[1:]:
        raise InputError("--label takes one name, unless the examples are molecules or graphs")
    if layout.has_edge_labels if layout else options.edge_label is not None:
        _refuse(options, NOT_FOR_EDGE_LABELS, "--edge-label")
        if options.task == LINKS:
            raise InputError("give either --edge-label, for the edges' labels, or --task links")
    elif options.edge_label is not None:
        raise InputError("the model does not predict labels of edges; leave out --edge-label")
    if not (layout.has_links if layout else options.task == LINKS):
        return _read(graph, options, layout)
    _refuse(options, NOT_FOR_LINKS, "--task links")
    raw = _read(graph, options, layout)
    raw.layout = raw.layout.model_copy(update={"has_links": True})
    raw.roles = [
        each for each in raw.roles if each.role not in ("label", "split") or each.table == "edges"
    ]
    return raw


def _whole_kind(graph: object, options: DataOptions, layout: Layout | None) -> str | None:
    if options.molecules is not None:
        return "molecules"
    if graph is None:
        is_graphs = options.graphs is not None or (layout and layout.whole == "graphs")
    elif isinstance(graph, str | PathLike):
        is_graphs = str(graph).lower() not in NAMES and bool(
            indicator_files(Path(graph).expanduser())
        )
    else:
        is_dataset = _is_instance(graph, "torch_geometric.data", "Dataset")
        is_graphs = is_dataset or isinstance(graph, list | tuple)
    return "graphs" if is_graphs or options.graphs is not None else None


def _read_whole(graph: Any, options: DataOptions, layout: Layout | None, workers: int) -> RawGraph:
    _refuse(options, NOT_FOR_WHOLE, "whole graphs")
    if options.task == LINKS:
        raise InputError("--task links is for one graph; leave it out")
    if options.multi_label and options.label is None and layout is None:
        raise InputError("name the labels of whole graphs with --label, once for each column")
    if options.molecules is not None:
        if graph is not None:
            raise InputError("give either a graph or --molecules, not both")
        _refuse(options, (*OF_GRAPH_TABLES, "directed"), "--molecules")
        return read_molecules(options, layout, workers)
    _refuse(options, OF_MOLECULES, "data without --molecules")
    if graph is None:
        return read_graph_tables(options, layout)
    # A model remembers the filter of its tables.
    _refuse(options, OF_GRAPH_TABLES[: -1 if layout else None], "graphs that are not tables")
    if isinstance(graph, str | PathLike):
        return read_graphs(read_tu(Path(graph).expanduser()), options, layout)
    graphs = [*graph]
    for module, kind, reader in (
        ("networkx", "Graph", from_networkx_list),
        ("torch_geometric.data", "Data", from_data_list),
    ):
        if graphs and all(_is_instance(each, module, kind) for each in graphs):
            return read_graphs(reader(graphs, options), options, layout)
    raise InputError(
        "a list must hold NetworkX graphs or PyG Data objects, all of one kind; SMILES go in a "
        "DataFrame, as molecules="
    )


def _read(graph: object, options: DataOptions, layout: Layout | None) -> RawGraph:
    if layout and layout.has_tables != (options.tables is not None):
        given = "--tables" if layout.has_tables else "nodes and edges"
        raise InputError(f"the model was trained on {given}; give it the same kind of input")
    if options.tables is not None:
        if graph is not None:
            raise InputError("give either a graph or --tables, not both")
        _refuse(options, NOT_FOR_DATABASES, "--tables")
        return read_database(options, layout)
    _refuse(options, ("examples", "entity", "schema"), "data without --tables")
    if graph is None:
        if options.nodes is None and options.edges is None:
            raise InputError(f"no graph was given; give one of {', '.join(NAMES)}, or {FORMATS}")
        _refuse(options, ("split",), "tables, whose split is named by --split-column")
        return read_tables(options, layout)
    if isinstance(graph, str) and graph.lower() in NAMES:
        _refuse(options, NOT_FOR_NAMES, graph)
        if options.split:
            raise InputError(f"{graph} has only one split; leave out --split")
        return read_digits() if graph.lower() == "digits" else read_planetoid(graph.lower())
    if isinstance(graph, str | PathLike):
        return _read_file(Path(graph).expanduser(), options, layout)
    if _is_instance(graph, "networkx", "Graph"):
        _refuse(options, NOT_FOR_NETWORKS, "a NetworkX graph")
        return read_network(from_networkx(graph), options, layout)
    if _is_instance(graph, "torch_geometric.data", "Data"):
        _refuse(options, (*NOT_FOR_ARRAYS, "edge_filter"), "a Data object")
        return read_data(graph, options, layout)
    raise InputError(
        f"cannot read a graph from a {type(graph).__name__}; give a name, a path, a PyG Data "
        "object, a NetworkX graph, or tables as nodes= and edges="
    )


def _read_file(path: Path, options: DataOptions, layout: Layout | None) -> RawGraph:
    suffix = (file := File(path, options.encoding)).suffix
    if suffix == ".npz":
        _refuse(options, (*NOT_FOR_ARRAYS, "edge_filter"), str(path))
        return read_npz(file, options, layout)
    if suffix in NETWORK_READERS:
        _refuse(options, NOT_FOR_NETWORKS, str(path))
        with uncollected():
            raw = read_network(NETWORK_READERS[suffix](file), options, layout)
        raw.notes += file.notes
        return raw
    if suffix or path.is_file():
        raise InputError(f"{path} is not a format that holds a whole graph; give {FORMATS}")
    close = get_close_matches(path.name.lower(), NAMES, n=1)
    raise InputError(
        f"unknown graph {quoted(path)}; choose from {', '.join(NAMES)}, or give {FORMATS}"
        + (f". Did you mean {close[0]!r}?" if close else "")
    )


def _is_instance(graph: object, module: str, kind: str) -> bool:
    """Without importing the module: whoever holds such an object has done so."""
    return module in sys.modules and isinstance(graph, getattr(sys.modules[module], kind))


def _refuse(options: DataOptions, names: tuple[str, ...], what: str) -> None:
    for name in names:
        value = getattr(options, name)
        if (
            value is not None
            and value is not False
            and not (isinstance(value, tuple | str) and not value)
        ):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}; leave it out")
