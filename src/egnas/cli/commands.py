"""Arguments to `api` calls. Each command imports late, so that `--help` is instant."""

import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from egnas.cli import options as option

if TYPE_CHECKING:
    from egnas.api.run import Run

# As near to the start of the process as Python code gets: `--time` counts from here.
STARTED = time.monotonic()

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
) -> None:
    pass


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
    from egnas.api.settings import read_request
    from egnas.cli.display import showing_progress

    request = read_request(graph, _given(context, but=["graph"]))
    with showing_progress(request.settings.quiet) as progress:
        run = run_search(request, progress, STARTED)
    _finish(run)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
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
    executor: option.Executor = None,
    address: option.Address = None,
) -> None:
    """Go on with a stopped search, or extend a finished one.

    It takes the options of search too: to say where data has moved, or to check the settings.
    """
    from egnas.api.search import resume_search
    from egnas.cli.display import showing_progress

    as_search = typer.main.get_group(app).commands["search"].make_context("search", context.args)
    options = _given(as_search, but=["graph"]) | _given(context, but=["folder"])
    with showing_progress(bool(quiet)) as progress:
        run = resume_search(folder, as_search.params["graph"], options, progress, STARTED)
    _finish(run)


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
    epochs: option.Epochs = None,
    seed: option.Seed = None,
    workers: option.Workers = None,
    device: option.Device = None,
    executor: option.Executor = None,
    address: option.Address = None,
    memory: option.Memory = None,
) -> None:
    """Train given genomes without early stopping; print a line for each."""
    from egnas.api.settings import read_request
    from egnas.api.train import read_genomes, train_genomes
    from egnas.cli.display import describe_result, showing_progress

    request = read_request(graph, _given(context, but=["graph", "genome"]), searches=False)
    genomes = read_genomes(genome)
    with showing_progress(request.settings.quiet) as progress:
        for result in train_genomes(request, genomes, progress):
            print(describe_result(result), flush=True)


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
    features: option.Features = None,
    id: option.Id = None,
    source: option.Source = None,
    target: option.Target = None,
    weight: option.Weight = None,
    edge_filter: option.EdgeFilter = None,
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


def _given(context: Any, but: list[str]) -> dict[str, Any]:
    """The options that the user typed."""
    return {
        name: value
        for name, value in context.params.items()
        if name not in but and value not in (None, (), [])
    }
