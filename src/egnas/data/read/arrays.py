"""Graphs that are numbers already: `.npz` files and PyG's `Data`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import as_text
from egnas.data.numbers import LARGEST
from egnas.data.options import LINKS, DataOptions
from egnas.data.raw import TEST, TRAIN, VALIDATION, Layout, RawGraph, RawLabels
from egnas.data.read.files import File
from egnas.data.read.supervision import labels_from_ticks, parts_from_masks
from egnas.data.summary import ColumnRole, listed

FEATURE_KEYS = ("node_features", "x", "features", "attr", "attr_matrix")
LABEL_KEYS = ("node_labels", "y", "labels")
EDGE_KEYS = ("edges", "edge_index", "adj", "adj_matrix", "adj_t")
WEIGHT_KEYS = ("edge_weights", "edge_weight")
PART_NAMES = {TRAIN: ("train",), VALIDATION: ("val", "valid"), TEST: ("test",)}
MASK_FORMS, INDEX_FORMS = ("{}_masks", "{}_mask"), ("{}_idx", "idx_{}", "{}_index", "{}_indices")
CSR_PARTS = ("data", "indices", "indptr", "shape")


def _part_keys(part: int, forms: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(form.format(name) for form in forms for name in PART_NAMES[part])


def read_npz(file: File, options: DataOptions, layout: Layout | None) -> RawGraph:
    wanted = {*FEATURE_KEYS, *LABEL_KEYS, *EDGE_KEYS, *WEIGHT_KEYS, options.label, options.weight}
    wanted |= {key for part in PART_NAMES for key in _part_keys(part, MASK_FORMS + INDEX_FORMS)}
    wanted |= {layout.weight, *layout.labels} if layout else set()
    with file.reading(".npz file of plain arrays"):
        file.check_archive(file.path, limits.MAX_FILE_BYTES)
        with np.load(file.path, allow_pickle=False) as stored:
            arrays = {key: stored[key] if key in wanted else None for key in stored}
            # A sparse matrix is stored as four arrays, such as x_data or x.data.
            for stem in (key.removesuffix("indptr") for key in stored if key.endswith("indptr")):
                *parts, shape = (stored[stem + part] for part in CSR_PARTS)
                arrays[stem[:-1]] = matrix = sparse.csr_array(tuple(parts), tuple(shape))
                matrix.check_format()
    return _Arrays(str(file), arrays, options).graph(layout)


def read_data(data: Any, options: DataOptions, layout: Layout | None) -> RawGraph:
    import torch

    def plain(value: Any) -> Any:
        value = value.to_scipy() if hasattr(value, "to_scipy") else value
        if not isinstance(value, torch.Tensor):
            return sparse.csr_array(value) if sparse.issparse(value) else value
        tensor = value.detach().cpu()
        tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
        if tensor.layout == torch.strided:
            return tensor.numpy()
        entries = tensor.to_sparse_coo().coalesce()
        places = tuple(entries.indices().numpy().astype(np.int32))
        return sparse.csr_array((entries.values().numpy(), places), tuple(tensor.shape))

    lists = {key for part in PART_NAMES for key in _part_keys(part, INDEX_FORMS)}
    values = {
        k: np.asarray(v) if k in lists and isinstance(v, list) else plain(v)
        for k, v in data.items()
    }
    arrays = {k: v for k, v in values.items() if isinstance(v, np.ndarray | sparse.csr_array)}
    nodes = data.num_nodes if isinstance(data.get("num_nodes"), int) else None
    return _Arrays("the Data object", arrays, options).graph(layout, nodes)


class _Arrays:
    def __init__(self, place: str, arrays: Mapping[str, Any], options: DataOptions) -> None:
        self.place, self.arrays, self.options = place, arrays, options
        for key in options.ignore:
            self.key((), key)

    def key(self, usual: tuple[str, ...], given: object = None) -> str | None:
        if given is None:
            return next(
                (k for k in usual if k in self.arrays and k not in self.options.ignore), None
            )
        if given not in self.arrays:
            raise self.lacks((str(given),))
        return str(given)

    def lacks(self, keys: tuple[str, ...]) -> InputError:
        wanted = " or ".join(map(repr, keys))
        return InputError(
            f"{self.place} has no array {wanted}; it has {listed([*self.arrays], 12)}"
        )

    def fault(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.place}, array {key!r}: {problem}")

    def numbers(self, key: str) -> Any:
        if self.arrays[key].dtype.kind not in "biuf" or not self.arrays[key].ndim:
            raise self.fault(key, "expected an array of numbers")
        return self.arrays[key]

    def graph(self, layout: Layout | None, nodes: int | None = None) -> RawGraph:
        features, labels = self.key(FEATURE_KEYS), None
        is_labelled = layout is None and self.options.task != LINKS
        if is_labelled and not (labels := self.key(LABEL_KEYS, self.options.label)):
            raise self.lacks(LABEL_KEYS)
        if layout and layout.wants_labels:
            labels = self.key((*layout.labels, *LABEL_KEYS), self.options.label)
        senders, receivers = self.edges(required=layout is None)
        if sized := features or labels or self.key(LABEL_KEYS):
            nodes = nodes or (self.arrays[sized].shape or (0,))[0]
        elif nodes is None:
            nodes = int(max(senders.max(initial=-1), receivers.max(initial=-1))) + 1
        if not nodes:
            raise InputError(f"{self.place} has no nodes")
        limits.refuse_past(limits.MAX_NODES, nodes, "nodes", self.place, "number them from 0")
        stray = (np.minimum(senders, receivers) < 0) | (np.maximum(senders, receivers) >= nodes)
        if stray.any():
            raise InputError(
                f"{self.place}: edge {stray.argmax()} has an endpoint outside 0 to {nodes - 1}; "
                "number the nodes from 0"
            )
        raw = RawGraph(Path(self.place).name, np.arange(nodes), senders, receivers)
        raw.matrix = self.features(features, nodes) if features else None
        weight = self.key(
            WEIGHT_KEYS, self.options.weight or (layout and len(senders) and layout.weight) or None
        )
        raw.weights = self.weights(weight, len(senders)) if weight else None
        raw.layout = layout or Layout(
            weight=weight, labels=(labels,) if labels else (), split_number=self.options.split or 0
        )
        if labels:
            raw.labels, raw.parts = self.labels(labels, nodes), self.parts(nodes, raw)
        raw.roles = [ColumnRole(features, "nodes", "feature", "numbers")] if features else []
        raw.roles += [ColumnRole(labels, "nodes", "label")] if labels else []
        raw.roles += [ColumnRole(weight, "edges", "weight")] if weight else []
        if "edge_attr" in self.arrays and weight != "edge_attr":
            raw.roles.append(ColumnRole("edge_attr", "edges", "unused"))
        return raw

    def edges(self, required: bool) -> tuple[np.ndarray, np.ndarray]:
        key = self.key(EDGE_KEYS)
        if key is None and required:
            raise self.lacks(EDGE_KEYS)
        if key is None or not self.arrays[key].size:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        edges = self.numbers(key)
        if sparse.issparse(edges) or (key.startswith("adj") and edges.ndim == 2):
            matrix = sparse.coo_array(edges.T if key == "adj_t" else edges)
            if (matrix.data != 1).any():
                self.arrays = {WEIGHT_KEYS[0]: matrix.data, **self.arrays}
            return matrix.row, matrix.col
        if edges.ndim != 2 or 2 not in edges.shape or (edges != np.floor(edges)).any():
            raise self.fault(key, "expected a pair of whole numbers for each edge")
        by_column = edges.shape[0] == 2 and (key == "edge_index" or edges.shape[1] != 2)
        senders, receivers = (edges if by_column else edges.T).astype(np.int64, copy=False)
        return senders, receivers

    def features(self, key: str, nodes: int) -> np.ndarray | sparse.csr_array:
        matrix = self.numbers(key)
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        if matrix.ndim != 2 or matrix.shape[0] != nodes:
            raise self.fault(key, f"expected a row for each of {nodes:,} nodes, not {matrix.shape}")
        is_dense = isinstance(matrix, np.ndarray)
        widest = limits.MAX_COLUMNS if is_dense else limits.MAX_FEATURES
        limits.refuse_past(widest, matrix.shape[1], "features", self.place, "keep fewer")
        if (
            matrix.dtype.kind == "f"
            and (abs(matrix if is_dense else matrix.data) > np.float64(LARGEST)).any()
        ):
            rows, columns = (abs(matrix) > np.float64(LARGEST)).nonzero()
            raise self.fault(
                key,
                f"row {rows[0]}, column {columns[0]} is infinite or too large; put NaN there",
            )
        return matrix

    def weights(self, key: str, edges: int) -> np.ndarray:
        weights = self.numbers(key).astype(np.float64).ravel()
        if len(weights) != edges:
            raise self.fault(key, f"expected one weight for each of {edges:,} edges")
        unfit = ~np.isfinite(weights) | (weights < 0)
        if unfit.any():
            raise self.fault(
                key,
                f"edge {unfit.argmax()} has the weight {weights[unfit.argmax()]}, which is "
                f"negative or not finite; use weights from 0 up, or pass --ignore {key}",
            )
        return weights

    def labels(self, key: str, nodes: int) -> RawLabels:
        labels, place = self.arrays[key], f"{self.place}, array {key!r}"
        if labels.ndim not in (1, 2) or len(labels) != nodes or labels.dtype.kind not in "biufU":
            raise self.fault(key, f"expected a label for each of {nodes:,} nodes")
        if labels.size == nodes:
            kind = {"b": bool, "U": str}.get(labels.dtype.kind)
            labels = labels.astype(np.float32) if labels.dtype == np.float16 else labels
            several: Any = "cells" if self.options.multi_label else None
            return RawLabels(
                place, np.arange(nodes), as_text(pa.array(labels.ravel())), several, kind
            )
        if not np.isin(np.nan_to_num(self.numbers(key)), (0, 1)).all():
            raise self.fault(
                key, "give one number a node, or a column for each class that holds 0 or 1"
            )
        classes = as_text(pa.array(np.arange(labels.shape[1])))
        return labels_from_ticks(place, labels, classes, np.arange(nodes))

    def parts(self, nodes: int, raw: RawGraph) -> np.ndarray | None:
        masks, count = {}, 1
        chosen = raw.layout.split_number if self.options.split is None else self.options.split
        for part in PART_NAMES:
            if key := self.key(_part_keys(part, MASK_FORMS + INDEX_FORMS)):
                stored = np.atleast_2d(self.numbers(key))
                if key in _part_keys(part, INDEX_FORMS) and stored.dtype != bool:
                    if ((stored < 0) | (stored >= nodes) | (stored % 1 != 0)).any():
                        raise self.fault(key, f"expected node numbers from 0 to {nodes - 1}")
                    stored = stored.T if stored.shape[1] == 1 else stored
                    stored = np.array([np.isin(np.arange(nodes), each) for each in stored])
                # A file holds a split in each row, and PyG one in each column.
                stored = stored if stored.shape[-1] == nodes else stored.T
                if (
                    stored.ndim != 2
                    or stored.shape[1] != nodes
                    or not np.isin(stored, (0, 1)).all()
                ):
                    raise self.fault(key, f"expected true or false for each of {nodes:,} nodes")
                count = max(count, len(stored))
                masks[part] = stored[chosen % len(stored)] > 0
        if not masks and self.options.split is not None:
            raise InputError(f"{self.place} holds no split; leave out --split to have one drawn")
        if not 0 <= (self.options.split or 0) < count:
            raise InputError(f"{self.place} holds {count} split(s); give --split 0 to {count - 1}")
        if count > 1:
            raw.notes.append(
                f"This is split {chosen} of {count}, counted from 0; --split picks another."
            )
        return parts_from_masks(masks) if masks else None
