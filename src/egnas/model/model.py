"""A trained model, with all that it takes to score a graph that it has never seen."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

import numpy as np

from egnas.backends.cpu import threads
from egnas.backends.devices import check_device
from egnas.core.devices import resolved
from egnas.core.errors import InputError
from egnas.core.extras import require_torch
from egnas.core.genome import IDS, LABELS
from egnas.core.graph import Graph
from egnas.core.task import Task, label_width
from egnas.data import DataOptions, Encoding
from egnas.data.drift import OTHER_GRAPH
from egnas.data.labels import known_labels
from egnas.data.raw import RawGraph
from egnas.data.summary import without_control_codes
from egnas.estimators.known_labels import KnownLabels, label_scale
from egnas.model import file, stored_labels
from egnas.model.ensemble import Ensemble, Member, combined
from egnas.model.stored_labels import StoredLabels
from egnas.options import Prediction, PredictOptions, public, with_keywords
from egnas.tasks import SeveralLabels

# Loading a model needs no pandas, so what does is imported where it is used.
if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data


def _show_note(line: str) -> None:
    print(with_keywords(line), file=sys.stderr)


class _Input(NamedTuple):
    graph: Graph
    raw: RawGraph
    ensemble: Ensemble
    known: KnownLabels | None


@dataclass(frozen=True, eq=False)
class Model:
    members: list[Member] = field(repr=False)
    # The best first. Each later one needs less of a graph.
    ensembles: list[Ensemble] = field(repr=False)
    task: Task = field(repr=False)
    # The user's labels, in the order of the outputs.
    classes: list[Any]
    encoding: Encoding = field(repr=False)
    # The share of the nodes that had a training label. Format 1 has those labels in its place.
    label_share: float | None = field(default=None, repr=False)
    stored_labels: StoredLabels | None = field(default=None, repr=False)
    # Whether it learnt from every part of the split, and so reads the labels of every part.
    refit: bool = field(default=False, repr=False)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model file. Nothing in it is run as code."""
        return cls(*file.read(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        file.write(Path(path), file.Contents(**vars(self)))

    @public(PredictOptions)
    def predict(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "pd.DataFrame":
        """A row per node: its `id`, the `prediction` and each `p_CLASS`, or `low` and `high`.

        A model for whole graphs gives a row per graph. One for links gives a `score` for each of
        the `pairs`, or for each node's `top` ones.

        The data is given as to `egnas.search`. Columns keep the roles they had in training.
        Notes on the data, such as skipped rows, go to standard error unless `quiet`. Data that is
        unlike the training data raises `InputError`, unless `anyway`.
        """
        import pandas as pd

        parts = self.predictions(graph, dict(options), _show_note, lambda line: None)
        return pd.concat(parts, ignore_index=True)

    def predictions(
        self,
        graph: Any,
        options: dict[str, Any],
        note: Callable[[str], None],
        tell: Callable[[str], None],
    ) -> Iterator["pd.DataFrame"]:
        """`predict` in parts, for a caller that shows the notes and the progress its own way."""
        from egnas.model import links
        from egnas.model.streaming import scored_molecules

        links.check_question(options, bool(self.encoding.pairing))
        data = self._data_options(options)
        check_device(resolved(options.get("device")))
        if self.encoding.layout.smiles and data.molecules is not None:
            score = partial(self._scored, graph)
            return scored_molecules(score, self.encoding, data, options, note, tell)
        return iter([self._scored(graph, options, note, tell)])

    def _scored(
        self,
        graph: Any,
        options: dict[str, Any],
        note: Callable[[str], None],
        tell: Callable[[str], None] = lambda line: None,
    ) -> "pd.DataFrame":
        from egnas.executors.machine import default_threads
        from egnas.model import links
        from egnas.model.pair_scores import PairScorer
        from egnas.model.predictions import prediction_table

        encoded, raw, ensemble, known = self._read(graph, options, note)
        device = resolved(options.get("device"))
        if pairing := self.encoding.pairing:
            scorer = PairScorer(self.members, ensemble, self.task, pairing, raw, encoded)
            say = (
                (lambda line: None) if options.get("quiet") else lambda line: note(f"Note: {line}")
            )
            return links.answers(scorer, raw, options, say, tell)
        with threads.allowing(cache(default_threads)):
            expected = ensemble.expected(
                self.task, lambda at: self.members[at].logits(encoded, self.task, device, known)
            )
        return prediction_table(raw.keys, expected, ensemble.deciding(self.task), self.classes)

    @public(PredictOptions)
    def predict_proba(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "pd.DataFrame":
        """The probabilities that `predict` gives, indexed by id, with a column for each class."""
        from egnas.model.predictions import KEY_COLUMNS

        if self.encoding.pairing:
            self._check_for_nodes("predict_proba()")
        if not self.task.has_classes:
            raise InputError("the model predicts numbers, so it has no probabilities; call predict")
        table = self.predict(graph, **options).drop(
            columns=["prediction", "smiles"], errors="ignore"
        )
        table = table.set_index([name for name in KEY_COLUMNS if name in table])
        return table.set_axis(self.classes, axis=1)

    @public(PredictOptions)
    def encode(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "Data":
        """The inputs of `to_torch()`: `x`, `edge_index` and `edge_weight`, and the rows' `ids`."""
        self._check_for_nodes("encode()")
        require_torch("encode()", "torch_geometric")
        from torch_geometric.data import Data

        from egnas.model.torch_module import packed

        encoded, raw, ensemble, known = self._read(graph, dict(options), _show_note)
        blocks = [encoded.dense_features()]
        if IDS in self._needs:
            blocks.append(encoded.positional_features * (IDS in ensemble.needs))
        if LABELS in self._needs:
            none = np.zeros((encoded.nodes, 1 + label_width(self.task.outputs)), np.float32)
            blocks += [known.groups[:, None], known.columns] if known else [none]
        own = np.hstack(blocks, dtype=np.float32)
        x, edge_index, edge_weight = packed(own, encoded, self.members)
        return Data(x=x, edge_index=edge_index, edge_weight=edge_weight, ids=raw.ids.tolist())

    def to_torch(self) -> "nn.Module":
        """A module in evaluation mode: `forward(x, edge_index, edge_weight=None)`.

        It returns logits. Their softmax, or with several labels per node their sigmoid, is what
        `predict` gives. For numbers, it returns the predictions themselves. Members that read
        a table run on the CPU, and pass no gradient.
        """
        self._check_for_nodes("to_torch()")
        require_torch("to_torch()")
        from egnas.model.torch_module import TorchModel

        return TorchModel(self.members, self.ensembles, self.task, self.encoding).eval()

    def _check_for_nodes(self, call: str) -> None:
        if self.encoding.pairing:
            raise InputError(f"{call} is not for links; call predict with `pairs` or `top`")
        if self.encoding.pooling:
            raise InputError(f"{call} is not for whole graphs; call predict")

    @property
    def _needs(self) -> set[str]:
        return {need for member in self.members for need in member.genome.needs}

    def _data_options(self, options: dict[str, Any]) -> DataOptions:
        names = PredictOptions.__annotations__
        for name in options:
            if name not in names:
                raise InputError(f"unknown option {name!r}; the options are {', '.join(names)}")
        options = {name: options[name] for name in options.keys() - Prediction.__annotations__}
        return DataOptions(**{**options, "multi_label": self.task.name == SeveralLabels.name})

    def _read(self, source: Any, options: dict[str, Any], note: Callable[[str], None]) -> _Input:
        """The graph, and the best ensemble that it has the inputs for."""
        quiet, anyway = options.get("quiet"), options.get("anyway")
        reads_labels = any(LABELS in each.needs for each in self.ensembles)
        graph, raw = self.encoding.encode(source, self._data_options(options), reads_labels)
        able = self.ensembles
        by_position = self.encoding.structure is not None
        if (IDS in self._needs or by_position) and not self.encoding.recognises(graph):
            able = [] if by_position else [e for e in able if IDS not in e.needs]
            if able:
                raw.notes.append(f"As {OTHER_GRAPH}, members that need no ids score it.")
            else:
                raw.drift.append(f"{raw.name}: the model knows nodes by id, and {OTHER_GRAPH}")
        if raw.drift and not anyway:
            more = f" (and {len(raw.drift) - 1} more such faults)" if raw.drift[1:] else ""
            raise InputError(f"{raw.drift[0]}{more}; mend the input, or pass --anyway to score it")
        able = able or self.ensembles
        known = self._known(graph, raw) if LABELS in able[0].needs else None
        ensemble = next(each for each in able if known or LABELS not in each.needs)
        for line in () if quiet else [*raw.notes, *(f"{fault}." for fault in raw.drift)]:
            note(f"Note: {without_control_codes(line)}")
        return _Input(graph, raw, ensemble, known)

    def _known(self, graph: Graph, raw: RawGraph) -> KnownLabels | None:
        if self.stored_labels:
            found, weights = (
                self.stored_labels.found_in(raw.ids, self.task),
                self.ensembles[0].weights,
            )
            blind = combined(weights, (member.logits(graph, self.task) for member in self.members))
            if stored_labels.agree(found, blind, self.task):
                # Format 1 showed a node its own label.
                return KnownLabels.of(graph, self.task, found)._replace(
                    groups=np.zeros(graph.nodes, int)
                )
            raw.notes.append(
                "The labels that the model holds are not this graph's, and are unused."
            )
        shown = replace(raw, parts=None) if self.refit else raw
        given = known_labels(shown, self.classes, self.task)
        # How many labels come later must not change an example's answer.
        if graph.earlier is not None and raw.labels:
            if not len(given.nodes):
                raw.notes.append("No labels are given. The model does better with earlier ones.")
            return KnownLabels.of(graph, self.task, given)
        share = len(given.nodes) / graph.nodes
        if share and (scale := label_scale(share, self.label_share or share)):
            return KnownLabels.of(graph, self.task, given, scale)
        raw.notes.append(
            f"{'Too few' if share else 'No'} labels are given, so the nodes are scored without "
            "their neighbours' labels. The model does better with those in the label column."
        )
        return None
