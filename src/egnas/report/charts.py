"""The report's charts."""

from collections.abc import Callable
from itertools import accumulate

from egnas.report import text
from egnas.report.figures import axis, dots, figure, guide, line
from egnas.report.records import Record, Run, fitness

# A few broken candidates would otherwise squeeze the close race at the top into a line.
SHARE_BELOW_AXIS = 0.2
MIN_TRIALS_TO_CLIP = 20
# A narrower axis would make noise look like a difference.
MIN_SCORE_RANGE = 0.03
MAX_DOTS = 2000
RECALLS = 0.25, 0.5, 0.8, 0.95
# On a logarithmic axis, Plotly would write 200 as "2".
WHOLE_TICKS = {"minorloglabels": "complete"}
SHARES = {"range": [-0.02, 1.04], "tickformat": ".0%"}


def by_threshold(curve: Record, chosen: float | None) -> Record:
    hover = {"hovertemplate": "%{y:.1%}"}
    traces = [
        line(curve["threshold"], curve[name], colour, name=name, **hover)
        for name, colour in (("precision", "--blue"), ("recall", "--orange"))
    ]
    if chosen is not None:
        traces.append(guide([chosen] * 2, [0, 1]) | {"name": "in use", "showlegend": True})
    return figure(traces, axis("threshold", hoverformat=".3f"), SHARES, hovermode="x unified")


def reaching(curve: Record) -> list[int]:
    """The positions of the highest thresholds that reach some round recalls."""
    counts = {sum(recall >= wanted for recall in curve["recall"]) for wanted in RECALLS}
    return sorted((count - 1 for count in counts if count), reverse=True)


def calibration(bins: list[Record]) -> Record:
    stated, right, counts = ([e[key] for e in bins] for key in ("confidence", "accuracy", "count"))
    sizes = [6 + 18 * (count / max(counts)) ** 0.5 for count in counts]
    hover = "%{customdata:,} predictions<br>%{x} stated, %{y} right<extra></extra>"
    circles = dots(stated, right, "--blue", sizes, customdata=counts, hovertemplate=hover)
    circles["cliponaxis"] = False
    axes = axis("stated probability", **SHARES), axis("share that was right", **SHARES)
    return figure([guide([0, 1], [0, 1]), circles], *axes, showlegend=False)


def calibration_error(bins: list[Record]) -> float:
    """The mean gap between stated probability and accuracy, weighted by count."""
    gaps = sum(group["count"] * abs(group["confidence"] - group["accuracy"]) for group in bins)
    return gaps / sum(group["count"] for group in bins)


def predicted_against_real(points: list[list[float]], is_skewed: bool) -> Record:
    real, predicted = zip(*points, strict=True)
    ends = min(real + predicted), max(real + predicted)
    scale = {"type": "log" if is_skewed and ends[0] > 0 else "linear", **WHOLE_TICKS}
    hover = "real %{x}<br>predicted %{y}<extra></extra>"
    traces = [guide(ends, ends), dots(real, predicted, "--blue", opacity=0.5, hovertemplate=hover)]
    return figure(traces, axis("real", **scale), axis("predicted", **scale), showlegend=False)


def progress(run: Run) -> Record:
    length, unit = text.time_unit(max(trial["elapsed"] for trial in run.trials))
    x = axis(f"time since the start ({unit})", rangemode="tozero")
    return _trials(run, lambda trial: trial["elapsed"] / length, x)


def score_by_parameters(run: Run) -> Record:
    x = axis("parameters", type="log", **WHOLE_TICKS)
    return _trials(run, lambda trial: max(trial["parameters"], 1), x)


def score_axis(run: Run, scores: list[float]) -> Record:
    low, high = min(scores), max(scores)
    margin = max(MIN_SCORE_RANGE - (high - low), (high - low) / 8) / 2
    return axis(run.fitness_title, range=[low - margin, high + margin])


def _trials(run: Run, cost: Callable[[Record], float], x: Record) -> Record:
    """Scores against a cost, with the best score at each cost and the delivered trials."""

    def marked(some: list[Record], name: str, colour: str, size: int) -> Record:
        places = [float(f"{cost(each):.5g}") for each in some], [*map(fitness, some)]
        hover = {"hovertemplate": "trial %{customdata}: %{y:.3f}<extra></extra>", "name": name}
        return dots(*places, colour, size, customdata=[each["id"] for each in some], **hover)

    trials = sorted(run.scored, key=cost)
    best = [*accumulate(map(fitness, trials), max)]
    rises = [0, *(at for at in range(1, len(best)) if best[at] > best[at - 1]), -1]
    stairs = [cost(trials[at]) for at in rises], [best[at] for at in rises]
    delivered = [each for each in trials if each["id"] in run.member_weights]
    traces = [
        marked(trials[:: 1 + len(trials) // MAX_DOTS], "trial", "--faint", 5),
        line(*stairs, "--ink", "hv", name="best so far", hoverinfo="skip"),
        marked(delivered, "in the model", "--orange", 9),
    ]
    outliers = int(SHARE_BELOW_AXIS * len(trials)) * (len(trials) >= MIN_TRIALS_TO_CLIP)
    shown = [*sorted(map(fitness, trials))[outliers:], *map(fitness, delivered)]
    return figure(traces, x, score_axis(run, shown))
