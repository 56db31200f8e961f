"""A trained model, with all that it takes to score a graph that it has never seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.backends.cpu import threads
from egnas.backends.devices import check_device
from egnas.core.devices import resolved
from egnas.core.errors import InputError
from egnas.core.extras import require_torch
from egnas.core.genome import IDS, LABELS
from egnas.core.task import Task, label_width
from egnas.data import DataOptions, Encoding
from egnas.data.raw import Keys
from egnas.model import file
from egnas.model.ensemble import Ensemble, Member
from egnas.model.reading import Reading, read, report, show_note
from egnas.model.stored_labels import StoredLabels
from egnas.options import Prediction, PredictOptions, public
from egnas.tasks import SeveralLabels

# Loading a model needs no pandas, so what does is imported where it is used.
if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data

    from egnas.model.scorer import Scorer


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

        parts = self.predictions(graph, dict(options), show_note, lambda line: None)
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
        data = self.data_options(options)
        check_device(resolved(options.get("device")))
        if (
            self.encoding.layout.smiles
            and data.molecules is not None
            and options.get("only") is None
        ):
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

        reading = self._read(graph, options, note, only := options.get("only"))
        if self.encoding.pairing:
            return links.answers(PairScorer.of(reading), reading, options, note, tell)
        device, ensemble, keys = resolved(options.get("device")), reading.ensemble, reading.raw.keys
        with threads.allowing(cache(default_threads)), threadpool_limits(1, "blas"):
            if only is None:
                inputs = reading.graph, self.task, device, reading.known
                logits = ensemble.logits(lambda at: self.members[at].logits(*inputs))
            else:
                rows = reading.index.rows(only, self.encoding.layout, options.get("encoding"))
                keys, logits = keys.take(rows), reading.logits(rows, device)
        return reading.table(keys, logits)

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
    def explain(
        self,
        graph: Any = None,
        *,
        ids: Any = None,
        about: str | None = None,
        **options: Unpack[PredictOptions],
    ) -> "pd.DataFrame":
        """What moved the answers of the examples with these `ids`, or for links of the `pairs`.

        A row per cause, the strongest first: its `kind`, `name` and `value`, and its `effect`.
        That is the `answer`, less what it would be with the value `instead`, or without the cause.
        The answer is `about` the predicted class, unless that names another column of `predict`.
        """
        from egnas.model.explaining.cases import as_table

        return as_table(*self.explanations(graph, ids, about, dict(options), show_note))

    def explanations(
        self,
        graph: Any,
        ids: Any,
        about: str | None,
        options: dict[str, Any],
        note: Callable[[str], None],
        most: int | None = None,
    ) -> tuple[Keys, list[dict[str, Any]]]:
        """`explain` with the drawings, for a page of at `most` so many examples."""
        from egnas.model.explaining.explain import explanations

        given = [e for e in (ids, options.get("only"), options.get("pairs")) if e is not None]
        if len(given) != 1 or options.get("top") is not None:
            name = "--pairs" if self.encoding.pairing else "--for"
            raise InputError(f"name the examples to explain with {name}, and in no other way")
        reading = self._read(graph, options, note, given[0])
        with threadpool_limits(1, "blas"):
            return explanations(reading, given[0], about, options.get("encoding"), most)

    @public(PredictOptions)
    def embed(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "pd.DataFrame":
        """A vector for each node or graph, by id. Those that the model finds alike are near."""
        from egnas.model.predictions import KEY_COLUMNS

        table = self.vectors(graph, dict(options), show_note).drop(
            columns="smiles", errors="ignore"
        )
        return table.set_index([name for name in KEY_COLUMNS if name in table])

    def vectors(
        self, graph: Any, options: dict[str, Any], note: Callable[[str], None]
    ) -> "pd.DataFrame":
        """`embed` with the keys as columns, for a caller that shows the notes its own way."""
        from egnas.model.embedding import embedded

        if options.get("pairs") is not None or options.get("top") is not None:
            raise InputError("a vector is that of a node; leave out --pairs and --top")
        reading = self._read(graph, options, note, options.get("only"))
        return embedded(reading, options.get("only"), options.get("encoding"))

    @public(PredictOptions)
    def attach(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "Scorer":
        """Read the known data once, for a `Scorer` of new or chosen examples."""
        from egnas.model.scorer import Scorer

        return Scorer(self, graph, dict(options))

    @public(PredictOptions)
    def encode(self, graph: Any = None, **options: Unpack[PredictOptions]) -> "Data":
        """The inputs of `to_torch()`: `x`, `edge_index` and `edge_weight`, and the rows' `ids`."""
        self._check_for_nodes("encode()")
        require_torch("encode()", "torch_geometric")
        from torch_geometric.data import Data

        from egnas.model.torch_module import packed

        if options.get("only") is not None:
            raise InputError("encode() gives the whole graph; leave out --only")
        reading = self._read(graph, dict(options), show_note)
        encoded, raw, ensemble, known = reading.graph, reading.raw, reading.ensemble, reading.known
        blocks = [encoded.dense_features()]
        if IDS in self.needs:
            blocks.append(encoded.positional_features * (IDS in ensemble.needs))
        if LABELS in self.needs:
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
    def needs(self) -> set[str]:
        return {need for member in self.members for need in member.genome.needs}

    def data_options(self, options: dict[str, Any]) -> DataOptions:
        names = PredictOptions.__annotations__
        for name in options:
            if name not in names:
                raise InputError(f"unknown option {name!r}; the options are {', '.join(names)}")
        options = {name: options[name] for name in options.keys() - Prediction.__annotations__}
        return DataOptions(**{**options, "multi_label": self.task.name == SeveralLabels.name})

    def _read(
        self, source: Any, options: dict[str, Any], note: Callable[[str], None], chosen: Any = None
    ) -> Reading:
        """Of molecules, only the `chosen` ones are read."""
        data, ids = self.data_options(options), None
        if chosen is not None and self.encoding.layout.smiles and data.molecules is not None:
            from egnas.model.streaming import with_chosen_molecules

            data, ids = with_chosen_molecules(data, self.encoding.layout, chosen)
        reading = read(self, source, data)
        if ids is not None:
            reading.raw.ids, reading.raw.examples = ids, reading.raw.keys._replace(ids=ids)
        report(reading.raw, options, note)
        return reading
