"""The operations of one pass on the kernels, over a batch of graphs."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from egnas.backends.cpu import dense, links
from egnas.backends.cpu.aggregation import by_max
from egnas.backends.cpu.kernels import graphs
from egnas.backends.cpu.ops import activate
from egnas.backends.cpu.products import multiply
from egnas.backends.cpu.projection import as_heads
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.ops import BuiltLayer
from egnas.backends.pooled_ops import Input, Link
from egnas.core.collection import Collection
from egnas.core.graph import Floats


class CpuPooledOps:
    def __init__(self, tape: Tape, batch: Collection, descriptors: Floats) -> None:
        self._tape, self._batch = tape, batch
        self._inputs = {
            "nodes": batch.features,
            "edges": batch.edge_features,
            "graphs": descriptors,
        }

    def given(self, rows: Input) -> Value:
        return Value(self._inputs[rows], needs_gradient=False)

    def dense(self, layer: BuiltLayer, x: Value, weight: str, units: int, ends: str = "") -> Value:
        bias = layer.parameters[f"{weight}_bias"] if ends else None
        return multiply(self._tape, x, layer.parameters[weight], bias, ends == "relu")

    def activate(self, layer: BuiltLayer, x: Value) -> Value:
        return activate(self._tape, layer, x)

    def dropout(self, layer: BuiltLayer, x: Value) -> Value:
        rows = np.arange(len(x.data), dtype=np.uint32)
        return dense.drop(self._tape, x, rows, layer.place, layer.genes.dropout)

    def add(self, layer: BuiltLayer, x: Value, earlier: Value) -> Value:
        return links.add(self._tape, x, earlier)

    def joined(self, parts: list[Value]) -> Value:
        return links.side_by_side(self._tape, *parts)

    def take(self, x: Value, link: Link) -> Value:
        rows = getattr(self._batch, link)
        out = Value(self._taken(x.data, rows))
        self._tape.on_backward(lambda: x.receive(self._added(out.gradient, rows, len(x.data))))
        return out

    def total(self, x: Value, link: Link) -> Value:
        batch, rows = self._batch, getattr(self._batch, link)
        out = Value(self._added(x.data, rows, len(batch.owners if link == "receivers" else batch)))
        self._tape.on_backward(lambda: x.receive(self._taken(out.gradient, rows)))
        return out

    def pool(self, x: Value, kind: str, link: Link = "owners") -> Value:
        tape, batch, rows = self._tape, self._batch, np.arange(len(x.data), dtype=np.uint32)
        if kind == "max":
            block: Any = SimpleNamespace(starts=batch.node_starts, senders=rows, outputs=len(batch))
            ones = Value(np.ones((len(rows), 1), np.float32), needs_gradient=False)
            return by_max(tape, block, as_heads(tape, x, 1), ones, {})
        sizes = np.diff(batch.node_starts)[:, None] if kind == "mean" else batch.usual_size
        return dense.scale_rows(tape, self.total(x, link), np.asarray(1 / sizes, np.float32))

    def gin(self, x: Value, edges: Value) -> Value:
        batch, pool = self._batch, self._tape.pool
        out, graph = Value(pool.empty(*x.data.shape)), (batch.starts, batch.senders)
        graphs.gin_messages(*graph, batch.kinds, x.data, edges.data, out.data)

        def backward() -> None:
            passed = pool.empty(*x.data.shape), pool.zeros(*edges.data.shape)
            values = x.data, edges.data, out.gradient
            graphs.gin_messages_backward(*graph, self._kinds_back, *values, *passed)
            x.receive(passed[0])
            edges.receive(passed[1])

        self._tape.on_backward(backward)
        return out

    def onward(self, x: Value) -> Value:
        batch, own = self._batch, np.arange(len(x.data), dtype=np.uint32)

        def others(values: Floats, reads: np.ndarray, writes: np.ndarray) -> Floats:
            sums = self._tape.pool.empty(*values.shape)
            graphs.sum_of_others(batch.starts, reads, writes, values, sums)
            return sums

        out = Value(others(x.data, own, batch.opposites))
        self._tape.on_backward(lambda: x.receive(others(out.gradient, batch.opposites, own)))
        return out

    @cached_property
    def _kinds_back(self) -> np.ndarray:
        return self._batch.kinds[self._batch.opposites]

    def _taken(self, x: Floats, rows: np.ndarray) -> Floats:
        graphs.take_rows(x, rows, out := self._tape.pool.empty(len(rows), x.shape[1]))
        return out

    def _added(self, x: Floats, rows: np.ndarray, count: int) -> Floats:
        graphs.add_to_rows(x, rows, out := self._tape.pool.zeros(count, x.shape[1]))
        return out
