"""What the command line shows: live progress on a terminal, and results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from egnas.api.progress import PlainProgress, Progress, printable
from egnas.core.job import Result
from egnas.report import genomes
from egnas.store.folder import REPORT


class LiveProgress(PlainProgress):
    """One line that redraws itself, below the notes."""

    def __init__(self) -> None:
        super().__init__()
        self._spinner = Spinner("dots")
        self._live = Live(
            self._spinner, console=Console(stderr=True), transient=True, redirect_stdout=False
        )

    def compiling(self, done: int, total: int) -> None:
        super().compiling(done, total)
        if done == total:
            self.close()

    def close(self) -> None:
        self._live.stop()

    def _now_and_then(self, line: str, is_due: bool) -> None:
        self._spinner.update(text=Text(line))
        self._live.start(refresh=True)


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress()
    elif not sys.stderr.isatty():
        yield PlainProgress()
    else:
        progress = LiveProgress()
        try:
            yield progress
        finally:
            progress.close()


def describe_run(summary: dict[str, Any], folder: Path) -> str:
    members, genome = len(summary["members"]), summary["genome"]
    rows = [
        ("Model", f"an ensemble of {members} networks" if members > 1 else "one network"),
        ("Validation", f"{summary['metric']} {summary['validation']:.4f}"),
    ]
    if summary["test"] is not None:
        rows += _test_rows(summary)
    rows.append(("Size", _size(summary)))
    if members > 1:
        rows += _best_single_rows(summary)
    rows += [(block.name.capitalize(), block.description) for block in genomes.blocks(genome)]
    rows += [
        ("Training", genomes.global_line(genome)),
        ("Search", "{trials:,} trials, {epochs:,} epochs, {seconds:.0f} s".format(**summary)),
        ("Folder", printable(str(folder))),
        ("Report", printable(str(folder / REPORT))),
    ]
    return "\n".join(f"{name:<13}{text}" for name, text in rows)


def describe_result(result: Result) -> str:
    outcome = f"failed ({result.error})" if result.score is None else f"score {result.score:.4f}"
    return (
        f"genome {result.id}  {outcome}  epochs {result.epochs}  seconds {result.seconds:.3f}  "
        f"parameters {result.parameters}"
    )


def _test_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    low, high = summary["test_interval"]
    top = summary["top_five"]
    baselines = {
        name: f"{scores['test']:.4f}" for name, scores in summary["baselines"].items() if scores
    }
    return [
        ("Test", f"{summary['metric']} {summary['test']:.4f} (95%: {low:.4f} to {high:.4f})"),
        (f"Top {len(top['trials'])}", f"{top['test_mean']:.4f} +/- {top['test_deviation']:.4f}"),
        ("Baselines", _listed(baselines)),
    ]


def _best_single_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    best = summary["best_single"]
    scores = {on: f"{best[on]:.4f}" for on in ("validation", "test") if best[on] is not None}
    return [("Best single", f"trial {summary['best_trial']}: {_listed(scores)}"), ("", _size(best))]


def _size(model: dict[str, Any]) -> str:
    return f"{model['parameters']:,} parameters, {model['latency_ms']:.1f} ms a pass"


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())
