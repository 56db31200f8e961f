"""The report, as a pure function of a run's records, and what all pages share."""

import base64
import hashlib
import shlex
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from egnas.report import charts, confusion, figures, genomes, text
from egnas.report.advice import next_steps
from egnas.report.gene_scores import gene_scores
from egnas.report.headline import headline
from egnas.report.records import Record, Run
from egnas.tasks import METRICS

TEMPLATES = Path(__file__).parent / "templates"
LEADERBOARD_ROWS = 100


def render(summary: Record, trials: list[Record]) -> str:
    """The whole report, from the contents of `summary.json` and `trials.jsonl`."""
    run = Run(summary, trials)
    return _filled(
        "report.html",
        run,
        steps=next_steps(run),
        label_column=_label_column(summary),
        by_label=text.labels_with_scores(summary),
        genes=gene_scores(run),
        leaderboard=_leaderboard(run),
        stopped=sum(trial["status"] == "stopped" for trial in trials),
        failures=Counter(trial["error"] for trial in trials if trial["score"] is None),
    )


def render_for_notebook(summary: Record, trials: list[Record], folder: Path) -> str:
    """The report's opening, as a fragment with neither script nor style sheet."""
    run = Run(summary, trials)
    steps = next_steps(run, shlex.quote(str(folder)))
    return _filled("notebook.html", run, steps=steps, folder=folder)


def _filled(template: str, run: Run, **more: object) -> str:
    summary = run.summary
    shared = {"summary": summary, "metric": METRICS[summary["metric"]], "noun": run.noun}
    page = environment().get_template(template)
    return page.render(run=run, headline=headline(summary), **shared, **more)


def _label_column(summary: Record) -> str | None:
    """Its name, if there is one such column. A position would tell a reader nothing."""
    names = [column["name"] for column in summary["data"]["columns"] if column["role"] == "label"]
    return names[0] if len(names) == 1 and not names[0].isdigit() else None


def _leaderboard(run: Run) -> list[tuple[int, Record]]:
    """The best trials with their ranks, and the delivered ones wherever they rank."""
    return [
        (rank, trial)
        for rank, trial in enumerate(run.ranked, start=1)
        if rank <= LEADERBOARD_ROWS or trial is run.winner or trial["id"] in run.member_weights
    ]


def _scripts() -> dict[str, str]:
    """By their hashes, with which a page's security policy lets them run."""
    # Importing Plotly would take longer than writing the page.
    plotly = find_spec("plotly")
    if not (plotly and plotly.origin):
        raise ModuleNotFoundError("the report needs Plotly: pip install plotly", name="plotly")
    bundle = Path(plotly.origin).parent / "package_data" / "plotly.min.js"
    files = bundle, TEMPLATES / "draw.js", TEMPLATES / "sort.js"
    scripts = [file.read_text(encoding="utf-8") for file in files]
    return {base64.b64encode(hashlib.sha256(e.encode()).digest()).decode(): e for e in scripts}


@cache
def environment() -> Environment:
    shared = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared.globals.update(
        charts=charts,
        confusion=confusion,
        figures=figures,
        genomes=genomes,
        metrics=METRICS,
        optimistic=text.OPTIMISTIC,
        scripts=_scripts(),
        without=text.without,
        zip=zip,
    )
    shared.filters.update(
        amount=text.amount,
        clip=text.clip,
        compact=text.compact,
        counted=text.count,
        duration=text.duration,
        milliseconds=text.milliseconds,
        percent=text.percent,
        score=text.score,
        value=text.value,
        words=text.words,
    )
    return shared
