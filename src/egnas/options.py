"""Every option, once: a keyword in Python, and a flag of the command. None means "not given"."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, signature
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

from egnas.core.errors import EgnasError

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    # So that `egnas --help` need not import pandas.
    type DataFrame = Any

type FilePath = str | PathLike[str]
type TableSource = FilePath | DataFrame
# A column's name, or its position from 0; -1 is the last.
type ColumnKey = str | int
type Label = str | int | float

ON, ON_OFF = "ON", "ON_OFF"


class Flag(NamedTuple):
    # What its help calls the value, or `ON` or `ON_OFF` if it takes none.
    value: str
    help: str
    repeats: bool = False


class Files(TypedDict, total=False):
    """Data"""

    nodes: Annotated[TableSource | None, Flag("FILE", "A table with a row per node.")]
    edges: Annotated[TableSource | None, Flag("FILE", "A table with a row per edge.")]
    features: Annotated[TableSource | None, Flag("FILE", "Features kept in a file of their own.")]
    tables: Annotated[
        FilePath | Mapping[str, TableSource] | None,
        Flag("FILE", "Several tables: a folder, a workbook, or an SQLite or DuckDB file."),
    ]
    examples: Annotated[
        TableSource | None, Flag("FILE", "With --tables: a row per prediction, with its key.")
    ]
    molecules: Annotated[TableSource | None, Flag("FILE", "A table with a molecule in each row.")]
    smiles: Annotated[ColumnKey | None, Flag("COLUMN", "With --molecules: holds the SMILES.")]
    graphs: Annotated[TableSource | None, Flag("FILE", "A table with a row per whole graph.")]
    graph_id: Annotated[
        ColumnKey | None, Flag("COLUMN", "With --graphs: the graph of each node and edge.")
    ]
    as_of: Annotated[
        ColumnKey | None,
        Flag("COLUMN", "When each prediction is made, or one date for all. '' means no time."),
    ]
    label: Annotated[
        ColumnKey | Sequence[ColumnKey] | None,
        Flag(
            "COLUMN", "What to predict, where known. Whole graphs may have several.", repeats=True
        ),
    ]
    edge_label: Annotated[
        ColumnKey | None, Flag("COLUMN", "What to predict of each edge, in place of --label.")
    ]
    id: Annotated[
        ColumnKey | None,
        Flag("COLUMN", "The nodes' ids. Columns go by name, or by position from 0."),
    ]
    source: Annotated[ColumnKey | None, Flag("COLUMN", "Where an edge starts.")]
    target: Annotated[ColumnKey | None, Flag("COLUMN", "Where an edge ends.")]
    weight: Annotated[ColumnKey | None, Flag("COLUMN", "The edges' weights.")]
    edge_filter: Annotated[
        str | Sequence[str] | None, Flag("COLUMN=VALUE", "Keep only such edges.", repeats=True)
    ]
    encoding: Annotated[
        str | None, Flag("NAME", "Of text files, such as cp1250. Default: detected.")
    ]
    text_model: Annotated[
        FilePath | None,
        Flag("NAME", "Also read text with this sentence encoder: a folder, or one to download."),
    ]


class Meaning(TypedDict, total=False):
    """What the data means"""

    task: Annotated[
        str | None,
        Flag(
            "NAME",
            "classification, regression or links. Default: one of the first two, by the labels.",
        ),
    ]
    metric: Annotated[
        str | None,
        Flag(
            "NAME",
            "accuracy, balanced-accuracy, macro-f1, micro-f1, roc-auc, average-precision or "
            "log-loss; for regression r2, rmse or mae; for links roc-auc, average-precision, mrr "
            "or hits@K. Default: chosen from the labels.",
        ),
    ]
    positive: Annotated[
        Label | None, Flag("CLASS", "Of two classes, the one to find. Default: the rarer one.")
    ]
    unlabelled: Annotated[
        Label | None, Flag("VALUE", "The label that means none. '' makes every value a class.")
    ]
    multi_label: Annotated[bool | None, Flag(ON, "Nodes have several labels.")]
    split_column: Annotated[ColumnKey | None, Flag("COLUMN", "Holds train, validation or test.")]
    split_by: Annotated[
        ColumnKey | None,
        Flag(
            "NAME",
            "random, time, scaffold, or a column whose groups stay whole. Default: time if there "
            "is one, and scaffold for molecules.",
        ),
    ]
    entity: Annotated[str | None, Flag("TABLE", "With --tables: what the examples are about.")]
    schema: Annotated[
        FilePath | None, Flag("FILE", "Keys, references and times, in TOML. Default: found.")
    ]
    event_time: Annotated[
        ColumnKey | Sequence[ColumnKey] | None,
        Flag("COLUMN", "When an edge or a row came to be.", repeats=True),
    ]
    split: Annotated[int | None, Flag("N", "Which of a file's stored splits to use.")]
    ignore: Annotated[
        ColumnKey | Sequence[ColumnKey] | None,
        Flag("COLUMN", "Make no features of it.", repeats=True),
    ]
    use: Annotated[
        ColumnKey | Sequence[ColumnKey] | None,
        Flag("COLUMN", "With --molecules: learn from this column too.", repeats=True),
    ]
    directed: Annotated[bool | None, Flag(ON, "Keep the edges' direction.")]
    bipartite: Annotated[
        bool | None,
        Flag(ON_OFF, "Whether an edge's ends are two kinds of node, whose ids only look alike."),
    ]
    keep_leaks: Annotated[bool | None, Flag(ON, "Keep columns and edges that give the label away.")]


class Training(TypedDict, total=False):
    """Training"""

    config: Annotated[FilePath | None, Flag("FILE", "Settings in TOML. Options outrank it.")]
    epochs: Annotated[int | None, Flag("N", "Per candidate. Default: 200; for auto, at most 1000.")]
    seed: Annotated[int | None, Flag("N", "Fixes the split and the search. Default: 0.")]


class Limits(TypedDict, total=False):
    """How long it searches"""

    time: Annotated[
        str | float | None, Flag("DURATION", "So long from now: 90s, 5m, 2h. Default for auto: 5m.")
    ]
    trials: Annotated[int | None, Flag("N", "Until the run has so many candidates in all.")]


class Method(TypedDict, total=False):
    """How it searches"""

    strategy: Annotated[
        str | None,
        Flag(
            "NAME",
            "auto (the default), egnas, egnas-10, separate, random, genetic-gnn, graphnas, sane, "
            "agnn, dss, gcn or gat.",
        ),
    ]
    generations: Annotated[
        int | None, Flag("N", "Default: 50, or as many as --time and --trials allow.")
    ]
    population: Annotated[int | None, Flag("N", "Default: 20.")]
    parents: Annotated[int | None, Flag("N", "Drawn each generation. Default: population / 2.")]
    pairs: Annotated[int | None, Flag("N", "Each has two children. Default: population / 2.")]
    mutation: Annotated[float | None, Flag("P", "A child's chance to mutate. Default: 0.2.")]
    layers: Annotated[int | None, Flag("N", "Default: 2; in the wide space, any number.")]
    space: Annotated[str | None, Flag("NAME", "paper, or wide (the default for auto).")]
    # The values that genes may take. The command reads them from a config file.
    genes: Mapping[str, Any] | None
    sharing: Annotated[
        str | None,
        Flag("MODE", "Whose weights children get: inherited (the default), none or full."),
    ]
    half_epochs: Annotated[
        bool | None,
        Flag(ON_OFF, "Halve the epochs of a child that inherits every layer. Default: on."),
    ]
    fallback_share: Annotated[
        float | None, Flag("P", "Of auto's jobs, for graphs without labels or ids. Default: 0.15.")
    ]
    quick_start: Annotated[
        bool | None,
        Flag(ON_OFF, "auto begins with its strongest recipes, in longer jobs. Default: on."),
    ]
    folds: Annotated[
        int | None,
        Flag("N", "auto scores candidates out of so many folds. Default: 4 where labels are few."),
    ]
    output_heads: Annotated[int | None, Flag("N", "Of the strategy gat. Default: 1.")]


class Delivery(TypedDict, total=False):
    """The model delivered"""

    single: Annotated[bool | None, Flag(ON, "One candidate, not an ensemble.")]
    refit: Annotated[
        bool | None,
        Flag(
            ON_OFF, "Learn from the validation and test labels too. Default: if egnas split them."
        ),
    ]
    max_parameters: Annotated[int | None, Flag("N", "At most so many parameters.")]
    max_latency: Annotated[
        str | float | None, Flag("MS", "At most so many ms for the whole graph.")
    ]


class Machine(TypedDict, total=False):
    """Where it runs"""

    workers: Annotated[int | None, Flag("N", "Default: every core that may be used.")]
    device: Annotated[str | None, Flag("NAME", "cpu (the default), cuda, cuda:N or auto.")]
    executor: Annotated[str | None, Flag("NAME", "local (the default) or ray.")]
    address: Annotated[str | None, Flag("HOST:PORT", "A running Ray cluster. Default: start one.")]
    memory: Annotated[
        str | int | None,
        Flag("SIZE", "For all processes, such as 8GB. Default: what is allowed here."),
    ]
    quiet: Annotated[bool | None, Flag(ON, "Show no progress.")]


class Prediction(TypedDict, total=False):
    """Scoring"""

    pairs: Annotated[TableSource | None, Flag("FILE", "For links: the pairs to score.")]
    top: Annotated[int | None, Flag("N", "For links: give each node's N likeliest new partners.")]
    only: Annotated[
        TableSource | Iterable[Any] | None,
        Flag("FILE", "Score just the examples with these ids, from their neighbourhoods."),
    ]
    anyway: Annotated[bool | None, Flag(ON, "Score data that is unlike the training data.")]
    device: Annotated[str | None, Flag("NAME", "cpu (the default), cuda, cuda:N or auto.")]
    quiet: Annotated[bool | None, Flag(ON, "Show no notes.")]


class SearchOptions(Files, Meaning, Limits, Method, Training, Delivery, Machine, total=False): ...


class PredictOptions(Files, Meaning, Prediction, total=False): ...


def flags_of(group: Any) -> dict[str, Flag]:
    hints = group.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


def in_place_of_keywords(function: Callable[..., Any], parameters: list[Parameter]) -> None:
    """Show `parameters` where the function has `**options`, as notebooks and Typer read them."""
    own = signature(function)
    kept = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
    vars(function)["__signature__"] = own.replace(parameters=[*kept, *parameters])


def public[Function: Callable[..., Any]](group: Any) -> Callable[[Function], Function]:
    """For a call that takes a `group` of options from Python. Its errors name keywords."""

    def decorate(function: Any) -> Any:
        @wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            try:
                return function(*arguments, **options)
            except EgnasError as error:
                error.args = (with_keywords(str(error)),)
                raise

        hints = group.__annotations__.items()
        keyword = Parameter.KEYWORD_ONLY
        in_place_of_keywords(
            call,
            [
                Parameter(name, keyword, default=None, annotation=getattr(hint, "__origin__", hint))
                for name, hint in hints
            ],
        )
        return call

    return decorate


_FLAGS = {**flags_of(SearchOptions), **flags_of(Prediction)}
_WORDS = "classification|regression|links|ray|cpu|cuda(?::[0-9]+)?|wide|[0-9.]+[MG]B"
_FLAG = re.compile(rf"(?<![\w'\"/-])--(no-)?([a-z-]+)(?: ({_WORDS}|'[^']*'|[0-9]+)(?!\w))?")


def with_keywords(message: str) -> str:
    """`--task regression` becomes `task='regression'`, and `--no-bipartite`, `bipartite=False`."""

    def keyword(found: re.Match[str]) -> str:
        name, value = found[2].replace("-", "_"), found[3]
        name = "ids" if name == "for" else name
        if name not in (*_FLAGS, "ids", "about", "out", "strategies", "seeds"):
            return found[0]
        if name in _FLAGS and _FLAGS[name].value in (ON, ON_OFF):
            return f"{name}={not found[1]}" + (f" {value}" if value else "")
        if value is None:
            return f"`{name}`"
        return f"{name}={value if value.isdigit() or value[0] == chr(39) else repr(value)}"

    return _FLAG.sub(keyword, message).replace("with egnas resume", "with egnas.resume()")
