"""Picks the reader for whatever a user calls a graph."""

import sys
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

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
from egnas.data.read.networks import read_network
from egnas.data.read.planetoid import FOLDERS, read_planetoid
from egnas.data.read.tables import read_tables

NAMES = (*FOLDERS, "digits")
FORMATS = (
    f"a file that ends in {', '.join(NETWORK_READERS)} or .npz, --nodes and --edges, or --tables"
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


def read_graph(graph: object, options: DataOptions, layout: Layout | None = None) -> RawGraph:
    """With the `layout` of a trained model, labels are read only if it wants them."""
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
