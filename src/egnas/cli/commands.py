"""Arguments to `api` calls. Each command imports late, so that `--help` is instant."""

import runpy
import signal
import time
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from egnas.cli.flags import with_flags
from egnas.core.collector import uncollected
from egnas.options import Delivery, Files, Limits, Machine, Meaning, Method, Prediction, Training
from egnas.pipeline.progress import printable

if TYPE_CHECKING:
    from egnas.pipeline.run import Run

# As near to the start of the process as Python code gets: `--time` counts from here.
STARTED = time.monotonic()

TAKES_SEARCH_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}
Graph = Annotated[
    str | None,
    typer.Argument(
        help="digits, cora, citeseer, pubmed, or a graph's file, such as .graphml, .gexf or .npz, "
        "or graphs in the TU format. Leave it out to give tables, as --nodes or --molecules.",
        show_default=False,
    ),
]
ModelFile = Annotated[Path, typer.Argument(help="A model.egnas file, or a run's folder.")]
TableFile = Annotated[
    Path | None,
    typer.Option(help="A .csv, .tsv or .parquet file. Default: CSV on stdout.", metavar="FILE"),
]

app = typer.Typer(
    help="Find and train the best model for connected data with some labels.",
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
@with_flags(Files, Meaning, Limits, Method, Training, Delivery, Machine)
def search(
    graph: Graph = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The run's folder. Default: a new one under runs/.", metavar="FOLDER"),
    ] = None,
    **options: Any,
) -> None:
    """Search for the best model; write it, its predictions and a report."""
    from egnas.executors.spawning import early_workers

    with early_workers(options):
        with uncollected():
            from egnas.cli.live import showing_progress
            from egnas.pipeline.search import run_search
            from egnas.pipeline.settings import read_request

        request = read_request(graph, _given({**options, "out": out}))
        with showing_progress(request.settings.quiet) as progress:
            run = run_search(request, progress, STARTED)
    _finish(run)


@app.command(context_settings=TAKES_SEARCH_OPTIONS)
@with_flags(Limits, Machine)
def resume(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A run's folder.")],
    **options: Any,
) -> None:
    """Go on with a stopped search, or extend a finished one.

    It takes the options of search too: to say where data has moved, or to check the settings.
    """
    from egnas.cli.live import showing_progress
    from egnas.pipeline.search import resume_search

    options = _as_for_search(context.args) | _given(options)
    with showing_progress(bool(options.get("quiet"))) as progress:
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
    from egnas.cli.live import showing_progress
    from egnas.report import comparison

    graphs = [*takewhile(lambda argument: not argument.startswith("-"), context.args)]
    options = _as_for_search(context.args[len(graphs) :])
    graphs += filter(None, [options.pop("graph", None)])
    with showing_progress(bool(options.get("quiet"))) as progress:
        cells = run_comparison(graphs, strategies, seeds, out, options, progress)
        progress.note(f"Wrote {', '.join(comparison.FILES)} in {out}")
    print(printable(comparison.markdown(comparison.in_words(comparison.table(cells)))))


@app.command()
@with_flags(Files, Meaning, Training, Machine)
def train(
    genome: Annotated[
        Path,
        typer.Option(help="JSON: a genome, a list of them, or a summary.json.", metavar="FILE"),
    ],
    graph: Graph = None,
    **options: Any,
) -> None:
    """Train given genomes without early stopping; print a line for each."""
    from egnas.api.train import read_genomes, train_genomes
    from egnas.cli.display import describe_result
    from egnas.cli.live import showing_progress
    from egnas.pipeline.settings import read_request

    request = read_request(graph, _given(options), searches=False)
    genomes = read_genomes(genome)
    with showing_progress(request.settings.quiet) as progress:
        for result in train_genomes(request, genomes, progress):
            print(describe_result(result), flush=True)
        progress.note("These validation scores chose each genome's epoch, so they are optimistic.")


@app.command()
@with_flags(Files, Prediction)
def predict(
    model: ModelFile,
    graph: Graph = None,
    out: TableFile = None,
    **options: Any,
) -> None:
    """Score a graph with a saved model. Columns keep the roles they had in training.

    A model for links takes --pairs or --top.
    """
    with uncollected():
        from egnas.api.predict import predict_to_file
        from egnas.cli.live import showing_progress

    with showing_progress(bool(options["quiet"])) as progress:
        predict_to_file(model, graph, _given(options), out, progress)


@app.command()
@with_flags(Files, Prediction, without=("top", "device"))
def explain(
    model: ModelFile,
    graph: Graph = None,
    ids: Annotated[
        list[str] | None,
        typer.Option(
            "--for", help="An example's id, or a pair as SOURCE,TARGET. Repeatable.", metavar="ID"
        ),
    ] = None,
    about: Annotated[
        str | None,
        typer.Option(
            help="The answer to explain, such as p_yes. Default: the predicted one.",
            metavar="COLUMN",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="An .html page, or a table as for predict. Default: CSV on stdout.", metavar="FILE"
        ),
    ] = None,
    **options: Any,
) -> None:
    """Say which columns and neighbours moved some examples' answers, and by how much."""
    with uncollected():
        from egnas.api.predict import explain_to_file
        from egnas.cli.live import showing_progress

    with showing_progress(bool(options["quiet"])) as progress:
        explain_to_file(model, graph, ids, about, _given(options), out, progress)


@app.command()
@with_flags(Files, Prediction, without=("pairs", "top", "device"))
def embed(model: ModelFile, graph: Graph = None, out: TableFile = None, **options: Any) -> None:
    """Give each node or graph a vector. Those that the model finds alike are near."""
    with uncollected():
        from egnas.api.predict import embed_to_file
        from egnas.cli.live import showing_progress

    with showing_progress(bool(options["quiet"])) as progress:
        embed_to_file(model, graph, _given(options), out, progress)


@app.command()
def sample(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write the tutorial's invented accounts and payments."""
    from egnas.data.sample import write_sample

    print(*write_sample(folder), sep="\n")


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
    return _given(command.make_context("egnas search", arguments).params)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed."""
    return {name: value for name, value in options.items() if value not in (None, (), [])}
