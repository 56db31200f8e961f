"""Arguments to `api` calls. Each command imports late, so that `--help` is instant."""

import runpy
import signal
import time
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from egnas.cli import options as option
from egnas.pipeline.progress import printable

if TYPE_CHECKING:
    from egnas.pipeline.run import Run

# As near to the start of the process as Python code gets: `--time` counts from here.
STARTED = time.monotonic()

TAKES_SEARCH_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="Find and train the best graph neural network for a graph with some labelled nodes.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"egnas {version('egnas')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            help="Run this Python file first, to add strategies or operators. Repeatable.",
            metavar="FILE",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
) -> None:
    for file in plugin or ():
        # Under a name that nothing can import, its functions travel to the workers as code.
        runpy.run_path(str(file), run_name="<plugin>")


@app.command()
def search(
    context: typer.Context,
    graph: option.Graph = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The run's folder. Default: a new one under runs/.", metavar="FOLDER"),
    ] = None,
    config: option.Config = None,
    quiet: option.Quiet = None,
    nodes: option.Nodes = None,
    edges: option.Edges = None,
    features: option.Features = None,
    label: option.Label = None,
    id: option.Id = None,
    source: option.Source = None,
    target: option.Target = None,
    weight: option.Weight = None,
    split_column: option.SplitColumn = None,
    ignore: option.Ignore = None,
    unlabelled: option.Unlabelled = None,
    multi_label: option.MultiLabel = None,
    directed: option.Directed = None,
    edge_filter: option.EdgeFilter = None,
    split: option.Split = None,
    metric: option.Metric = None,
    positive: option.Positive = None,
    keep_leaks: option.KeepLeaks = None,
    encoding: option.Encoding = None,
    bipartite: option.Bipartite = None,
    strategy: option.Strategy = None,
    time: option.Time = None,
    trials: option.Trials = None,
    generations: option.Generations = None,
    population: option.Population = None,
    parents: option.Parents = None,
    pairs: option.Pairs = None,
    mutation: option.Mutation = None,
    epochs: option.Epochs = None,
    layers: option.Layers = None,
    space: option.Space = None,
    sharing: option.Sharing = None,
    half_epochs: option.HalfEpochs = None,
    fallback_share: option.FallbackShare = None,
    output_heads: option.OutputHeads = None,
    single: option.Single = None,
    max_parameters: option.MaxParameters = None,
    max_latency: option.MaxLatency = None,
    seed: option.Seed = None,
    workers: option.Workers = None,
    device: option.Device = None,
    executor: option.Executor = None,
    address: option.Address = None,
    memory: option.Memory = None,
) -> None:
    """Search for the best network; write its model, predictions and report."""
    from egnas.api.search import run_search
    from egnas.cli.display import showing_progress
    from egnas.pipeline.settings import read_request

    request = read_request(graph, _given(context, but=["graph"]))
    with showing_progress(request.settings.quiet) as progress:
        run = run_search(request, progress, STARTED)
    _finish(run)


@app.command(context_settings=TAKES_SEARCH_OPTIONS)
def resume(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A run's folder.")],
    time: Annotated[
        str | None, typer.Option(help="Go on for so long from now.", metavar="DURATION")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(help="Go on until the run has so many in all.", metavar="N")
    ] = None,
    quiet: option.Quiet = None,
    workers: option.Workers = None,
    device: option.Device = None,
    executor: option.Executor = None,
    address: option.Address = None,
) -> None:
    """Go on with a stopped search, or extend a finished one.

    It takes the options of search too: to say where data has moved, or to check the settings.
    """
    from egnas.api.search import resume_search
    from egnas.cli.display import showing_progress

    options = _as_for_search(context.args) | _given(context, but=["folder"])
    with showing_progress(bool(quiet)) as progress:
        run = resume_search(folder, None, options, progress, STARTED)
    _finish(run)


@app.command(context_settings=TAKES_SEARCH_OPTIONS, options_metavar="[GRAPH]... [OPTIONS]")
def compare(
    context: typer.Context,
    strategies: Annotated[
        str,
        typer.Option(
            help="Joined by commas: strategies, and the ablations no-sharing, full-sharing and "
            "no-half-epochs.",
            metavar="NAMES",
        ),
    ] = "egnas,random",
    seeds: Annotated[int, typer.Option(help="Runs of each.", metavar="N")] = 3,
    out: Annotated[Path, typer.Option(help="Give it again to go on.", metavar="FOLDER")] = Path(
        "comparison"
    ),
) -> None:
    """Run several strategies on some graphs, and write tables and plots.

    The graphs come first. The options of search follow, and hold for every run.
    """
    from egnas.api.compare import run_comparison
    from egnas.cli.display import showing_progress
    from egnas.report import comparison

    graphs = [*takewhile(lambda argument: not argument.startswith("-"), context.args)]
    options = _as_for_search(context.args[len(graphs) :])
    graphs += filter(None, [options.pop("graph", None)])
    with showing_progress(bool(options.get("quiet"))) as progress:
        cells = run_comparison(graphs, strategies, seeds, out, options, progress)
        progress.note(f"Wrote {', '.join(comparison.FILES)} in {out}")
    print(printable(comparison.markdown(comparison.in_words(comparison.table(cells)))))


@app.command()
def train(
    context: typer.Context,
    genome: Annotated[
        Path,
        typer.Option(help="JSON: a genome, a list of them, or a summary.json.", metavar="FILE"),
    ],
    graph: option.Graph = None,
    config: option.Config = None,
    quiet: option.Quiet = None,
    nodes: option.Nodes = None,
    edges: option.Edges = None,
    features: option.Features = None,
    label: option.Label = None,
    id: option.Id = None,
    source: option.Source = None,
    target: option.Target = None,
    weight: option.Weight = None,
    split_column: option.SplitColumn = None,
    ignore: option.Ignore = None,
    unlabelled: option.Unlabelled = None,
    multi_label: option.MultiLabel = None,
    directed: option.Directed = None,
    edge_filter: option.EdgeFilter = None,
    split: option.Split = None,
    metric: option.Metric = None,
    positive: option.Positive = None,
    keep_leaks: option.KeepLeaks = None,
    encoding: option.Encoding = None,
    bipartite: option.Bipartite = None,
    epochs: option.Epochs = None,
    seed: option.Seed = None,
    workers: option.Workers = None,
    device: option.Device = None,
    executor: option.Executor = None,
    address: option.Address = None,
    memory: option.Memory = None,
) -> None:
    """Train given genomes without early stopping; print a line for each."""
    from egnas.api.train import read_genomes, train_genomes
    from egnas.cli.display import describe_result, showing_progress
    from egnas.pipeline.settings import read_request

    request = read_request(graph, _given(context, but=["graph", "genome"]), searches=False)
    genomes = read_genomes(genome)
    with showing_progress(request.settings.quiet) as progress:
        for result in train_genomes(request, genomes, progress):
            print(describe_result(result), flush=True)
        progress.note("These validation scores chose each genome's epoch, so they are optimistic.")


@app.command()
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A model.egnas file, or a run's folder.")],
    graph: option.Graph = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .tsv or .parquet file. Default: CSV on stdout.", metavar="FILE"),
    ] = None,
    quiet: option.Quiet = None,
    nodes: option.Nodes = None,
    edges: option.Edges = None,
    anyway: Annotated[
        bool | None, typer.Option("--anyway", help="Score data that is unlike the training data.")
    ] = None,
    features: option.Features = None,
    label: Annotated[
        str | None,
        typer.Option(help="The known labels, if their column has a new name.", metavar="COLUMN"),
    ] = None,
    id: option.Id = None,
    source: option.Source = None,
    target: option.Target = None,
    weight: option.Weight = None,
    edge_filter: option.EdgeFilter = None,
    encoding: option.Encoding = None,
    device: option.Device = None,
) -> None:
    """Score a graph with a saved model. Columns keep the roles they had in training."""
    from egnas.api.predict import predict_to_file
    from egnas.cli.display import showing_progress

    options = _given(context, but=["model", "graph", "out", "device"])
    with showing_progress(bool(quiet)) as progress:
        predict_to_file(model, graph, options, out, device or "cpu", progress)


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A finished run's folder.")]) -> None:
    """Write a run's report.html again, and print its path."""
    from egnas.api.report import rewrite_report

    print(rewrite_report(folder))


def _finish(run: "Run") -> None:
    from egnas.cli.display import describe_run

    print(describe_run(run.summary, run.folder))
    if run.summary["interrupted"]:
        raise typer.Exit(128 + signal.SIGINT)


def _as_for_search(arguments: list[str]) -> dict[str, Any]:
    command = typer.main.get_group(app).commands["search"]
    return _given(command.make_context("egnas search", arguments), but=[])


def _given(context: Any, but: list[str]) -> dict[str, Any]:
    """The options that the user typed."""
    return {
        name: value
        for name, value in context.params.items()
        if name not in but and value not in (None, (), [])
    }
