"""What to do next, as far as the records show it."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from egnas.report import confusion, text
from egnas.report.headline import Headline, headline
from egnas.report.records import Run
from egnas.tasks.labelling import wilson
from egnas.tasks.numbers import COVERAGE

# A column is suspicious if it is worth so much of the gain, and every other so little of its worth.
MOST_OF_THE_GAIN, LITTLE = 0.8, 0.2
# As a width; for an error, which has the label's unit, as a share of the baseline's.
WIDE_INTERVAL = 0.1
WEAK_RECALL = 0.6
FEW_TRIALS = 20
LONGEST_ID = 40


class Step(NamedTuple):
    words: str
    command: str = ""


def next_steps(run: Run, folder: str = "RUN") -> list[Step]:
    result = headline(run.summary)
    doubts = [*_about_the_score(run, result), *_about_the_errors(run)]
    return [
        *map(Step, doubts),
        *_about_the_search(run, folder),
        *_uses(run, f"{folder}/model.egnas"),
    ]


def _about_the_score(run: Run, result: Headline) -> Iterator[str]:
    parts = [each for each in result.importance if each["kind"] != "table"]
    if parts and parts[0]["kind"] == "column" and parts[0]["low"] > 0:
        top, second = parts[0]["worth"], max((each["worth"] for each in parts[1:]), default=0)
        if top >= MOST_OF_THE_GAIN * result.gain > 0 and second < LITTLE * top:
            yield (
                f"Check {text.quoted(parts[0]['name'])}: nearly everything rests on it. Unless it "
                "is known before the label is, the score is too good; search again with --ignore."
            )
    if not result.interval:
        yield "Keep some labels for a test set, to learn how good the model is on new data."
        return
    if not result.beats(result.baseline):
        yield (
            "Do not rely on the model yet: it does not clearly beat the simplest baseline. "
            "Check the columns' roles, and add labels or columns that bear on the answer."
        )
    elif result.no_graph is not None and not result.beats(result.no_graph):
        yield (
            "The graph added nothing that this test can show. If you expected it to, check "
            "that the edges join the right rows, or try other relations."
        )
    low, high = result.interval
    if high - low > WIDE_INTERVAL * (result.baseline if result.sign < 0 else 1):
        yield (
            f"On {run.held_out}, the score could be anywhere from {text.score(low)} to "
            f"{text.score(high)}. Four times as many would about halve that range."
        )


def _about_the_errors(run: Run) -> Iterator[str]:
    summary = run.summary
    if "confusion" in summary:
        counts = confusion.found_by_class(summary["confusion"])
        # By the top of the interval, so that two misses in a tiny class do not count.
        tops = {at: wilson(found / size, size)[1] for at, (found, size) in counts.items()}
        if tops and tops[weakest := min(tops, key=tops.__getitem__)] < WEAK_RECALL:
            found, size = counts[weakest]
            is_positive = summary.get("decision", {}).get("positive") == summary["classes"][weakest]
            yield (
                f"Of {size:,} {run.noun}s that are {text.quoted(summary['classes'][weakest])}, the "
                f"model finds {found:,}. Label more of them"
                + (", or lower the threshold and accept more false alarms." if is_positive else ".")
            )
    if errors := summary.get("errors"):
        coverage, rows = errors["coverage"], summary["data"]["split"][errors["on"]]
        if wilson(coverage, rows)[1] < COVERAGE:
            yield (
                f"Take the predictions' {COVERAGE:.0%} intervals as too narrow: they held "
                f"{text.percent(coverage)} of the real values."
            )


def _about_the_search(run: Run, folder: str) -> Iterator[Step]:
    summary, trials = run.summary, len(run.trials)
    more = f"egnas resume {folder} --trials {max(2 * trials, 100)}"
    if summary.get("interrupted"):
        yield Step("The search was interrupted. To finish it:", f"egnas resume {folder}")
    elif summary.get("converged"):
        yield Step("The search had stopped improving. Better data will do more than more time.")
    elif trials < FEW_TRIALS:
        yield Step(f"The search ran only {text.count(trials, 'trial')}. To try more:", more)
    elif (place := run.trials.index(run.winner) + 1) > trials / 2:
        words = f"The search may still have been improving: its best trial was number {place:,}"
        yield Step(f"{words} of {trials:,}. To go on:", more)


def _uses(run: Run, model: str) -> Iterator[Step]:
    if run.has_links:
        yield Step("Find each node's likeliest partners:", f"egnas predict {model} DATA --top 10")
    else:
        yield Step("Score new data:", f"egnas predict {model} DATA --out scored.csv")
    worst = run.summary.get("worst_errors", {}).get("rows")
    keys = worst[0]["keys"] if worst else {}
    name = ",".join(keys[key] for key in ("id", "source", "target") if key in keys)
    example = "SOURCE,TARGET" if run.noun == "edge" else "ID"
    if 0 < len(name) <= LONGEST_ID and name.isprintable():
        example = shlex.quote(name)
    yield Step(
        "See why it gives an example its answer:",
        f"egnas explain {model} DATA --for {example} --out why.html",
    )
