"""The page, as a pure function of a run's records."""

import base64
import hashlib
from collections import Counter
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from egnas.report import ancestry, charts, confusion, genomes, text
from egnas.report.gene_scores import gene_scores
from egnas.report.headline import headline
from egnas.report.records import Record, Run
from egnas.tasks import METRICS, Links

TEMPLATES = Path(__file__).parent / "templates"
LEADERBOARD_ROWS = 100


def render(summary: Record, trials: list[Record]) -> str:
    """The whole report, from the contents of `summary.json` and `trials.jsonl`."""
    run = Run(summary, trials)
    script = (TEMPLATES / "sort.js").read_text(encoding="utf-8")
    page = environment().get_template("report.html")
    return page.render(
        run=run,
        summary=summary,
        metric=METRICS[summary["metric"]].title,
        metrics=METRICS,
        label_column=_label_column(summary),
        has_links=summary.get("task") == Links.name,
        noun=(summary["data"].get("whole") or "nodes")[:-1],
        by_label=text.labels_with_scores(summary),
        is_ensemble=len(run.member_weights) > 1,
        headline=headline(summary),
        gene_scores=gene_scores(run),
        leaderboard=_leaderboard(run),
        statuses=Counter(trial["status"] for trial in trials),
        errors=Counter(trial["error"] for trial in trials if trial["score"] is None),
        script=script,
        # The page's security policy lets this one script run, and nothing load.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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
        ancestry=ancestry,
        charts=charts,
        confusion=confusion,
        genomes=genomes,
        zip=zip,
        optimistic=text.OPTIMISTIC,
        without=text.without,
    )
    shared.filters.update(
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
