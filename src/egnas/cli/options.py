"""The command line's options. None means "not given", which leaves a config file its say."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _in_panel(panel: str) -> Any:
    def option(text: str, metavar: str | None = None, *names: str) -> Any:
        return typer.Option(
            *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
        )

    return option


_data, _search, _compute = _in_panel("Data"), _in_panel("Search"), _in_panel("Where it runs")
_model = _in_panel("The model delivered")

Graph = Annotated[
    str | None,
    typer.Argument(
        help="digits, cora, citeseer, pubmed, or a graph's file, such as .graphml, .gexf or .npz. "
        "Leave it out to give --nodes and --edges.",
        show_default=False,
    ),
]
Config = Annotated[
    Path | None, typer.Option(help="A TOML file of settings. Options outrank it.", metavar="FILE")
]
Quiet = Annotated[bool | None, typer.Option("--quiet", help="Show no progress.")]

Nodes = Annotated[Path | None, _data("A table with a row per node.", "FILE")]
Edges = Annotated[Path | None, _data("A table with a row per edge.", "FILE")]
Features = Annotated[Path | None, _data("Features kept in a file of their own.", "FILE")]
Id = Annotated[
    str | None, _data("The nodes' ids. Columns go by name, or by position from 0.", "COLUMN")
]
Label = Annotated[str | None, _data("What to predict.", "COLUMN")]
Source = Annotated[str | None, _data("Where an edge starts.", "COLUMN")]
Target = Annotated[str | None, _data("Where an edge ends.", "COLUMN")]
Weight = Annotated[str | None, _data("The edges' weights.", "COLUMN")]
SplitColumn = Annotated[str | None, _data("Holds train, validation or test.", "COLUMN")]
Ignore = Annotated[list[str] | None, _data("Make no features of it. Repeatable.", "COLUMN")]
Unlabelled = Annotated[
    str | None, _data("The label that means none. '' makes every value a class.", "VALUE")
]
MultiLabel = Annotated[bool | None, _data("Nodes have several labels.", None, "--multi-label")]
Directed = Annotated[bool | None, _data("Keep the edges' direction.", None, "--directed")]
EdgeFilter = Annotated[list[str] | None, _data("Keep only such edges. Repeatable.", "COLUMN=VALUE")]
Split = Annotated[int | None, _data("Which of a file's stored splits to use.", "N")]
Metric = Annotated[
    str | None,
    _data(
        "accuracy, balanced-accuracy, macro-f1, micro-f1, roc-auc or average-precision. "
        "Default: chosen from the labels.",
        "NAME",
    ),
]

Positive = Annotated[
    str | None, _data("Of two classes, the one to find. Default: the rarer one.", "CLASS")
]
Encoding = Annotated[str | None, _data("Of text files, such as cp1250. Default: detected.", "NAME")]
Bipartite = Annotated[
    bool | None, _data("Whether an edge's ends are two kinds of node, whose ids only look alike.")
]
KeepLeaks = Annotated[
    bool | None, _data("Keep columns and edges that give the label away.", None, "--keep-leaks")
]

Strategy = Annotated[
    str | None,
    _search(
        "auto (the default), egnas, egnas-10, separate, random, genetic-gnn, graphnas, sane, "
        "gcn or gat.",
        "NAME",
    ),
]
Time = Annotated[
    str | None, _search("Stop after so long: 90s, 5m, 2h. Default for auto: 5m.", "DURATION")
]
Trials = Annotated[int | None, _search("Stop after so many candidates.", "N")]
Generations = Annotated[
    int | None, _search("Default: 50, or as many as --time and --trials allow.", "N")
]
Population = Annotated[int | None, _search("Default: 20.", "N")]
Parents = Annotated[int | None, _search("Drawn each generation. Default: population / 2.", "N")]
Pairs = Annotated[int | None, _search("Each has two children. Default: population / 2.", "N")]
Mutation = Annotated[float | None, _search("A child's chance to mutate. Default: 0.2.", "P")]
Epochs = Annotated[int | None, _search("Per candidate. Default: 200; for auto, at most 1000.", "N")]
Layers = Annotated[int | None, _search("Default: 2; in the wide space, any number.", "N")]
Space = Annotated[str | None, _search("paper, or wide (the default for auto).", "NAME")]
Sharing = Annotated[
    str | None,
    _search("Whose weights children get: inherited (the default), none or full.", "MODE"),
]
HalfEpochs = Annotated[
    bool | None, _search("Halve the epochs of a child that inherits every layer. Default: on.")
]
FallbackShare = Annotated[
    float | None, _search("Of auto's jobs, for graphs without labels or ids. Default: 0.15.", "P")
]
OutputHeads = Annotated[int | None, _search("Of the strategy gat. Default: 1.", "N")]
Seed = Annotated[int | None, _search("Fixes the split and the search. Default: 0.", "N")]

Single = Annotated[bool | None, _model("One network, not an ensemble.", None, "--single")]
MaxParameters = Annotated[int | None, _model("At most so many parameters.", "N")]
MaxLatency = Annotated[str | None, _model("At most so many ms for the whole graph.", "MS")]

Workers = Annotated[int | None, _compute("Default: every core that may be used.", "N")]
Device = Annotated[str | None, _compute("cpu (the default), cuda, cuda:N or auto.", "NAME")]
Executor = Annotated[str | None, _compute("local (the default) or ray.", "NAME")]
Address = Annotated[str | None, _compute("A running Ray cluster. Default: start one.", "HOST:PORT")]
Memory = Annotated[
    str | None, _compute("For all processes, such as 8GB. Default: what is allowed here.", "SIZE")
]
