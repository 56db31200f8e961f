"""Charts of trials and of calibration, as coordinates for the `plot` macro."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from egnas.report import text
from egnas.report.axes import Axis, cost_axis, linear_axis, score_axis, time_axis
from egnas.report.records import Record, Run, fitness

Point = tuple[float, float]

# A few broken candidates would otherwise squeeze the close race at the top into a line.
SHARE_BELOW_AXIS = 0.2
MIN_TRIALS_TO_CLIP = 20
# Dots closer than this, in percent of an axis, are drawn once, which bounds the page's size.
DOT_SPACING = 0.5


@dataclass(frozen=True)
class Marker:
    x: float
    y: float
    kind: str
    title: str
    radius: float = 5


@dataclass
class Plot:
    x: Axis
    y: Axis
    x_title: str
    y_title: str
    # SVG path data by CSS class, drawn in this order.
    paths: dict[str, str] = field(default_factory=dict)
    markers: list[Marker] = field(default_factory=list)
    below_axis: int = 0

    def add_dots(self, kind: str, points: Iterable[Point]) -> None:
        places = (self._place(point) for point in points)
        spaced = {(x // DOT_SPACING, y // DOT_SPACING): (x, y) for x, y in places}
        self.paths[f"dots {kind}"] = "".join(f"M{x:g} {y:g}h0" for x, y in spaced.values())

    def add_line(self, kind: str, points: Iterable[Point]) -> None:
        places = (self._place(point) for point in points)
        self.paths[f"line {kind}"] = "M" + "L".join(f"{x:g} {y:g}" for x, y in places)

    def add_marker(self, kind: str, point: Point, title: str, radius: float = 5) -> None:
        self.markers.append(Marker(*self._place(point), kind, title, radius))

    def _place(self, point: Point) -> Point:
        return self.x.at(point[0]), round(100 - self.y.at(point[1]), 1)


def progress(run: Run) -> Plot:
    end = max(trial["elapsed"] for trial in run.trials)
    length, unit = text.time_unit(end)
    plot = _trial_plot(
        run,
        run.scored,
        lambda trial: trial["elapsed"] / length,
        time_axis(end / length),
        f"time since the start ({unit})",
    )
    ancestors = (trial for trial in run.ancestors if (fitness(trial) or 0) > plot.y.low)
    plot.add_dots("ancestor", ((trial["elapsed"] / length, fitness(trial)) for trial in ancestors))
    return plot


def score_by_parameters(run: Run) -> Plot:
    axis = cost_axis([trial["parameters"] for trial in run.scored])
    return _trial_plot(run, run.scored, lambda trial: trial["parameters"], axis, "parameters")


def score_by_latency(run: Run) -> Plot | None:
    latencies = {
        trial["id"]: latency for trial in run.scored if (latency := run.latency(trial)) is not None
    }
    if not latencies:
        return None
    return _trial_plot(
        run,
        [run.by_id[timed] for timed in latencies],
        lambda trial: latencies[trial["id"]],
        cost_axis(list(latencies.values())),
        "latency on the whole graph (ms)",
    )


def calibration(bins: list[Record]) -> Plot | None:
    filled = [group for group in bins if group["count"]]
    if not filled:
        return None
    axis = linear_axis(0, 1, text.percent)
    plot = Plot(axis, axis, "stated probability", "share that was right")
    plot.add_line("ideal", [(0, 0), (1, 1)])
    largest = max(group["count"] for group in filled)
    for group in filled:
        point = group["confidence"], group["accuracy"]
        title = (
            f"{text.count(group['count'], 'prediction')}: "
            f"{text.percent(point[0])} stated, {text.percent(point[1])} right"
        )
        plot.add_marker("bin", point, title, round(3 + 9 * (group["count"] / largest) ** 0.5, 1))
    return plot


def predicted_against_real(points: list[list[float]], is_skewed: bool) -> Plot:
    values = [value for point in points for value in point]
    low, high = min(values), max(values)
    axis = (
        cost_axis(values) if is_skewed and low >= 0 < high else linear_axis(low, high, text.compact)
    )
    plot = Plot(axis, axis, "real", "predicted")
    plot.add_line("ideal", [(axis.low, axis.low), (axis.high, axis.high)])
    plot.add_dots("trial", ((real, predicted) for real, predicted in points))
    return plot


def calibration_error(bins: list[Record]) -> float:
    """The mean gap between stated probability and accuracy, weighted by count."""
    filled = [group for group in bins if group["count"]]
    gaps = sum(group["count"] * abs(group["confidence"] - group["accuracy"]) for group in filled)
    return gaps / max(sum(group["count"] for group in filled), 1)


def _trial_plot(
    run: Run, trials: list[Record], cost: Callable[[Record], float], axis: Axis, title: str
) -> Plot:
    """Scores against a cost, with the best score at each cost and the delivered trials."""
    points = [(cost(trial), fitness(trial)) for trial in trials]
    scores = sorted(score for _, score in points)
    delivered = [t for t in trials if t is run.winner or t["id"] in run.member_weights]
    outliers = int(SHARE_BELOW_AXIS * len(scores)) if len(scores) >= MIN_TRIALS_TO_CLIP else 0
    shown = scores[outliers:] + [fitness(trial) for trial in delivered]
    plot = Plot(axis, score_axis(shown), title, run.fitness_title)
    plot.below_axis = sum(score < plot.y.low for score in scores)
    plot.add_dots("trial", (point for point in points if point[1] >= plot.y.low))
    plot.add_dots("below", (point for point in points if point[1] < plot.y.low))
    plot.add_line("best", _best_so_far(points))
    for trial in sorted(delivered, key=lambda trial: trial is run.winner):
        plot.add_marker(
            "winner" if trial is run.winner else "member",
            (cost(trial), fitness(trial)),
            f"trial {trial['id']}: {text.score(trial['score'])}",
        )
    return plot


def _best_so_far(points: list[Point]) -> list[Point]:
    """The corners of a staircase that rises wherever a point beats all those to its left."""
    ordered = sorted(points, key=lambda point: (point[0], -point[1]))
    corners = [ordered[0]]
    for x, y in ordered:
        if y > corners[-1][1]:
            corners += [(x, corners[-1][1]), (x, y)]
    return [*corners, (ordered[-1][0], corners[-1][1])]
