"""`request.json`: what a run was asked to do, so that it goes on with the same or not at all."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy import sparse

from egnas.core.collection import WholeGraphs
from egnas.core.errors import InputError
from egnas.core.memory import in_words
from egnas.core.pairs import PairGraph
from egnas.data import Dataset, Encoding
from egnas.data import options as data_options
from egnas.data.read.sources import NAMES
from egnas.pipeline import migration
from egnas.pipeline.budget import Budget
from egnas.pipeline.settings import Request, merged_options, read_request
from egnas.store.folder import FORMAT, REQUEST, RunFolder

# Where the data is may change, as the fingerprint checks what it holds.
SOURCES = ("graph", *data_options.SOURCES)
LIMITS = ("time", "trials", "generations")
# These do not affect the result. Only `workers` is remembered: a cluster may be gone by then.
PLACEMENT = ("workers", "executor", "address", "quiet")
# Another device rounds differently, but a run must outlive the card that it began on. A refit
# comes after the search.
_FREE = ("device", "refit")
# What the machine or the data settles, unless it is given.
_SETTLED = ("memory", "folds", "refit")
_FORGOTTEN = {"out", "executor", "address", "quiet"}


class StoredRequest(BaseModel):
    format: int = FORMAT
    # As `egnas.search` takes them, with the limits that the run began with.
    options: dict[str, Any]
    # The sources that were Python objects.
    in_memory: list[str]
    # The limits in force, which count from the run's first start.
    seconds: float | None
    trials: int | None
    # None until the data has been read.
    fingerprint: dict[str, str] | None
    encoding: Encoding | None = None

    def continued(
        self, graph: Any, options: dict[str, Any], trials: int, seconds: float
    ) -> tuple[Request, Budget]:
        """What to go on with after the first so many ids and seconds, given further options."""
        given = merged_options(graph, options)
        given.pop("out", None)
        limits = {name: given.pop(name) for name in LIMITS if name in given}
        if missing := [name for name in self.in_memory if name not in given]:
            arguments = ", ".join(f"{name}=..." for name in missing)
            raise InputError(
                "the run's data came from Python objects, so give them again: "
                f"egnas.resume(folder, {arguments})"
            )
        if self.format == 1 and "genes" in given:
            given["genes"] = {**self.options["genes"], **given["genes"]}
        request = _request({**self.options, **given})
        for name, value in _options_of(request).items():
            was = self.options.get(name)
            if name in given and name not in (*SOURCES, *PLACEMENT, *_FREE) and value != was:
                remedy = "leave it out, or start a new search"
                raise InputError(f"{self._cannot_change(name)}; {remedy}")
        if not limits:
            return request, Budget(self.seconds, self.trials)
        new = _request({**self.options, **dict.fromkeys(LIMITS), **limits}).settings
        if new.trial_limit is not None and new.trial_limit < trials:
            raise InputError(
                f"the run has already reached {trials:,} trials, and --trials and --generations "
                "count from its start; give a higher number"
            )
        return request, Budget(new.time and seconds + new.time, new.trial_limit)

    def check_settings(self, request: Request, folder: Path) -> None:
        """Raise `InputError` unless `request` would start this very run, limits included."""
        options = {name: self.options.get(name) for name in _SETTLED} | _options_of(request)
        if self.format == 1:
            options = migration.options_of_format_1(options)
        for name in {**self.options, **options}:
            if name not in (*SOURCES, *PLACEMENT) and options.get(name) != self.options.get(name):
                raise InputError(f"{folder}: {self._cannot_change(name)}; give --out a new folder")

    def _cannot_change(self, name: str) -> str:
        was = self.options.get(name)
        was = in_words(was) if name == "memory" and was else was
        began = "without it" if was is None else f"with {was!r}"
        return f"--{name.replace('_', '-')} cannot change: the run began {began}"

    def earlier_encoding(self, folder: RunFolder, request: Request) -> Encoding | None:
        is_lost = self.format == 1 and self.fingerprint
        return migration.encoding_of_format_1(folder, request) if is_lost else self.encoding

    def check_data(self, dataset: Dataset, request: Request) -> None:
        now = fingerprint(dataset)
        if changed := [part for part in now if now[part] != (self.fingerprint or now).get(part)]:
            options = _options_of(request)
            files = ", ".join(options[name] for name in SOURCES if name in options)
            raise InputError(
                f"{files or 'the data'}: the {' and the '.join(changed)} have changed since the "
                "run began; restore the data, or start a new search"
            )


def write(folder: RunFolder, request: Request, budget: Budget, dataset: Dataset | None) -> None:
    options, sources = _options_of(request), _sources(request)
    stored = StoredRequest(
        options=options,
        in_memory=[name for name in SOURCES if sources[name] is not None and name not in options],
        seconds=budget.seconds,
        trials=budget.trials,
        fingerprint=fingerprint(dataset) if dataset else None,
        encoding=dataset.encoding if dataset else None,
    )
    folder.write(REQUEST, stored.model_dump(mode="json"))


def read(folder: RunFolder) -> StoredRequest:
    path, contents = folder.path / REQUEST, folder.read(REQUEST)
    try:
        stored = StoredRequest.model_validate(contents)
        if stored.format == 1:
            stored.options = migration.options_of_format_1(stored.options)
        _request({**stored.options})
    except ValidationError:
        raise InputError(f"{path} is damaged; restore it, or search again") from None
    except InputError as error:
        raise InputError(f"{path}: {error}. If the search had a plug-in, give it again") from None
    return stored


def check_files(request: Request) -> None:
    for name, path in _options_of(request).items():
        # The examples may be the name of one of the tables.
        if (
            name in {*SOURCES} - {"examples"}
            and Path(path).is_absolute()
            and not Path(path).exists()
        ):
            option = "it after the folder" if name == "graph" else f"it as --{name}"
            raise InputError(f"{path}: no such file; if it has moved, give {option}")


def changeable(request: Request) -> dict[str, Any]:
    """Where a request's data is, and where it runs."""
    return _sources(request) | {name: getattr(request.settings, name) for name in PLACEMENT}


def fingerprint(dataset: Dataset) -> dict[str, str]:
    """A digest of each part of the data as it was understood, whatever file it came from."""
    problem = dataset.problem
    labelled = (problem.train, problem.validation, dataset.holdout)
    nodes = np.concatenate([part.nodes for part in labelled])
    labels = np.concatenate([part.labels for part in labelled])[np.argsort(nodes)]
    graphs = [graph := problem.graph, *filter(None, [graph.typed])]
    links: list[Any] = []
    if isinstance(graph, PairGraph):
        # The pairs' features follow from the rest, but another machine may round them otherwise.
        graphs, labels = [graph.known.nodes], labels["kind"]
        links = [graph.known.ends, graph.ends]
    if isinstance(graph, WholeGraphs):
        own = graph.collection
        links = [own.node_starts, own.starts, own.senders, own.kinds, own.edge_features]
        links += [own.node_kinds, own.features, graph.substructures]
    parts = {
        "nodes' ids": [_text(dataset.ids.tolist())],
        "edges": [each.adjacency for each in graphs]
        + [graph.earlier] * (graph.earlier is not None)
        + links,
        "features": [each.features for each in graphs],
        "labels": [labels, _text(dataset.classes)],
        "parts of the split": [part.nodes for part in labelled],
    }
    return {name: _digest(arrays) for name, arrays in parts.items()}


def _digest(arrays: list[Any]) -> str:
    digest = hashlib.sha256()
    for array in _flattened(arrays):
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


def _flattened(arrays: list[Any]) -> Iterator[np.ndarray]:
    for array in arrays:
        yield from (array.indptr, array.indices, array.data) if sparse.issparse(array) else [array]


def _text(values: list[Any]) -> np.ndarray:
    return np.frombuffer("\0".join(map(str, values)).encode(errors="replace"), np.uint8)


def _request(options: dict[str, Any]) -> Request:
    return read_request(options.pop("graph", None), options)


def _sources(request: Request) -> dict[str, Any]:
    return {"graph": request.graph, **{name: getattr(request.data, name) for name in SOURCES[1:]}}


def _options_of(request: Request) -> dict[str, Any]:
    """As JSON holds them, with absolute paths, and without the sources that are objects."""
    options = request.settings.model_dump(mode="json", exclude=_FORGOTTEN)
    options |= {field.name: getattr(request.data, field.name) for field in fields(request.data)}
    for name, source in _sources(request).items():
        if not isinstance(source, str | os.PathLike):
            options[name] = None
        elif name == "graph" and isinstance(source, str) and source.lower() in NAMES:
            options[name] = source
        else:
            options[name] = Path(source).expanduser().absolute()
    given = {name: value for name, value in options.items() if value is not None}
    return json.loads(json.dumps(given, default=_plain), parse_constant=lambda text: text.lower())


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
