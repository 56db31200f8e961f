"""Settings from keywords and a config file, checked before any work starts."""

import difflib
import math
import re
import sys
import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ByteSize, Field, TypeAdapter, ValidationError, field_validator, model_validator

from egnas.core.devices import resolved
from egnas.core.errors import InputError
from egnas.core.extras import require_torch
from egnas.core.memory import MB
from egnas.data import DataOptions
from egnas.data.options import SOURCES
from egnas.data.read.sources import NAMES
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.settings import StrategySettings

MAX_WORKERS = 1024
MAX_FOLDS = 10
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}
DATA_OPTIONS = tuple(option.name for option in fields(DataOptions))
# In a config file, these paths start from that file's folder.
PATH_OPTIONS = (*SOURCES, "out")
# All that matters to training a given genome, besides the data.
TRAINING_SETTINGS = (
    "epochs",
    "seed",
    "workers",
    "device",
    "executor",
    "address",
    "memory",
    "quiet",
)
SWITCHES = ("multi_label", "directed", "keep_leaks", "bipartite")


class Settings(StrategySettings):
    strategy: str = "auto"
    single: bool = False
    # None: as suits the data; see `egnas.pipeline.evidence`.
    folds: int | None = Field(None, ge=1, le=MAX_FOLDS)
    refit: bool | None = None
    workers: int | None = Field(None, ge=1, le=MAX_WORKERS)
    device: str = "cpu"
    executor: Literal["local", "ray"] = "local"
    address: str | None = None
    out: Path | None = None
    quiet: bool = False

    @property
    def trial_limit(self) -> int | None:
        """The lower of `trials` and the candidates that the generations hold."""
        if self.generations is None:
            return self.trials
        held = STRATEGIES[self.strategy].planned(self, self.generations)
        return min(held, self.trials or held)

    @field_validator("device", mode="before")
    @classmethod
    def _resolved(cls, device: object) -> str:
        return resolved(device)

    @field_validator("strategy")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in STRATEGIES:
            raise InputError(f"unknown strategy {name!r}; choose from {', '.join(STRATEGIES)}")
        for module in STRATEGIES[name].imports:
            require_torch(f"the strategy {name}", module)
        return name

    @field_validator("time", mode="before")
    @classmethod
    def _in_seconds(cls, duration: object) -> float:
        parts = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smh]?)", str(duration).strip().lower())
        seconds = float(parts[1]) * SECONDS_IN[parts[2]] if parts else 0
        if not 0 < seconds < math.inf:
            raise InputError(f"--time must be a duration such as 90s, 5m or 2h, not {duration!r}")
        return seconds

    @field_validator("max_latency", mode="before")
    @classmethod
    def _in_milliseconds(cls, latency: object) -> object:
        return latency.strip().removesuffix("ms") if isinstance(latency, str) else latency

    @field_validator("memory", mode="before")
    @classmethod
    def _in_bytes(cls, size: object) -> int:
        with suppress(ValidationError, OverflowError):
            if (count := TypeAdapter(ByteSize).validate_python(size)) >= MB:
                return int(count)
        raise InputError(f"--memory must be a size such as 500MB or 8GB, not {size!r}")

    @model_validator(mode="after")
    def _check_what_only_auto_does(self) -> Self:
        if not STRATEGIES[self.strategy].blends:
            self.search_space()
            if (self.folds or 1) > 1:
                raise InputError("only --strategy auto scores in folds; leave out --folds")
        return self

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_depend_on_others(cls, given: dict[str, Any]) -> dict[str, Any]:
        if method := STRATEGIES.get(str(given.get("strategy", "auto"))):
            has_limit = given.keys() & {"time", "trials", "generations"}
            given = {**method.defaults, **({} if has_limit else method.limit), **given}
        if "address" in given and given.setdefault("executor", "ray") != "ray":
            raise InputError("--address names a Ray cluster; give --executor ray, or leave it out")
        if given.get("executor") == "ray" and sys.platform == "win32":
            raise InputError("--executor ray needs Linux or macOS")
        if given.get("executor") == "ray" and resolved(given.get("device", "")).startswith("cuda:"):
            raise InputError("Ray chooses each job's GPU; give --device cuda, without a number")
        has_budget = "time" in given or "trials" in given
        return {"generations": None, **given} if has_budget else given


@dataclass(frozen=True)
class Request:
    """Everything that a user asked for."""

    graph: Any
    data: DataOptions
    settings: Settings

    @property
    def graph_name(self) -> str:
        """One that a folder can have."""
        names = "molecules", "graphs", "nodes", "examples", "tables", "edges"
        sources = self.graph, *(getattr(self.data, name) for name in names)
        paths = (each for each in sources if isinstance(each, str | PathLike))
        return next((Path(each).name.strip(".") for each in paths), "") or "graph"


def merged_options(graph: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Options that are None count as not given; the others outrank the file under `config`."""
    pairs = [*options.items(), ("graph", graph)]
    given = {name: each for name, each in pairs if each is not None}
    config = given.pop("config", None)
    _check_names(given, ["graph", *Settings.model_fields, *DATA_OPTIONS], "")
    return given if config is None else {**_read_config(Path(str(config))), **given}


def read_request(graph: Any, options: dict[str, Any], *, searches: bool = True) -> Request:
    """Unless it `searches`, the search's settings are passed over, and defaults are the paper's."""
    merged = merged_options(graph, options)
    graph, config = merged.pop("graph", None), options.get("config")
    from_config = {name for name in merged if options.get(name) is None}
    data = DataOptions(**{name: merged.pop(name) for name in DATA_OPTIONS if name in merged})
    if not searches:
        kept = {name: merged[name] for name in TRAINING_SETTINGS if name in merged}
        merged = {**kept, "strategy": "egnas"}
    try:
        return Request(graph, data, Settings(**merged))
    except ValidationError as errors:
        error = errors.errors()[0]
    name = str(error["loc"][0]) if error["loc"] else ""
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        raise InputError(f"{config}: {cause}" if name in from_config else str(cause))
    place = ".".join(map(str, error["loc"]))
    if name in from_config:
        place = f"{config}: '{place}'"
    elif name != "genes":
        place = "--" + place.replace("_", "-")
    raise InputError(f"{place} {error['msg'].removeprefix('Input ')}, not {error['input']!r}")


def _read_config(path: Path) -> dict[str, Any]:
    try:
        parsed = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give --config a TOML file") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    stored = {name.replace("-", "_"): value for name, value in parsed.items()}
    _check_names(stored, ["graph", *Settings.model_fields, *DATA_OPTIONS], f"{path}: ")
    if isinstance(stored.get("space"), dict):
        raise InputError(f"{path}: 'space' names a space; narrow it in a table called [genes]")
    for name, value in stored.items():
        if name in ("graph", "out", *DATA_OPTIONS) and not _suits(name, value):
            raise InputError(f"{path}: '{name}' cannot be {value!r}; write it as its option is")
    for name in stored.keys() & PATH_OPTIONS:
        stored[name] = path.parent / stored[name]
    if (
        "graph" in stored
        and (path.parent / stored["graph"]).exists()
        and stored["graph"].lower() not in NAMES
    ):
        stored["graph"] = path.parent / stored["graph"]
    return stored


def _suits(name: str, value: object) -> bool:
    """Whether a config file's value has the type that the data option takes."""
    if name in SWITCHES:
        return type(value) is bool
    if name == "positive":
        return isinstance(value, str | int | float)
    if name == "split":
        return type(value) is int
    if name in ("ignore", "edge_filter", "event_time", "label", "use") and isinstance(value, list):
        return all(not isinstance(item, list) and _suits(name, item) for item in value)
    text_only = name in (
        "graph",
        "task",
        "metric",
        "encoding",
        "text_model",
        "entity",
        "edge_filter",
        *PATH_OPTIONS,
    )
    return type(value) is str or (type(value) is int and not text_only)


def _check_names(names: Collection[str], known: list[str], place: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
            raise InputError(f"{place}unknown setting {name!r}; {remedy}")
