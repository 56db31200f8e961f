"""Plotly's figures as plain dicts, for `draw.js`. A colour such as "--blue" is the page's own."""

import html
from collections.abc import Sequence
from typing import Any, NamedTuple

from egnas.report import text
from egnas.report.records import Record


class Bar(NamedTuple):
    """A row of the `bars` macro, which writes its words beside the chart."""

    name: object
    value: float
    shown: str
    interval: Sequence[float] | None = None
    colour: str = "--blue"
    note: str = ""


def plain(anything: object, length: int = 60) -> str:
    """A user's text, which Plotly would otherwise read as markup."""
    return html.escape(text.clip(anything, length), quote=False)


def figure(traces: list[Record], x: Record, y: Record, **layout: Any) -> Record:
    shared = {"gridcolor": "--rule", "zeroline": False, "automargin": True, "fixedrange": True}
    return {
        "data": traces,
        "layout": {
            "xaxis": shared | x,
            "yaxis": shared | y,
            "margin": dict.fromkeys("lrtb", 8),
            "font": {"color": "--muted", "family": "inherit"},
            "paper_bgcolor": "transparent",
            "plot_bgcolor": "transparent",
            "hoverlabel": {"bgcolor": "--card", "font": {"color": "--ink"}},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            "dragmode": False,
            **layout,
        },
    }


def axis(title: str, **options: Any) -> Record:
    return {"title": {"text": title, "font": {"size": 12}, "standoff": 8}, **options}


def dots(x: Sequence, y: Sequence, colour: str, size: Any = 6, **options: Any) -> Record:
    marker = {"color": colour, "size": size, "line": {"width": 0}}
    return {"x": x, "y": y, "mode": "markers", "marker": marker, **options}


def line(x: Sequence, y: Sequence, colour: str, shape: str = "linear", **options: Any) -> Record:
    return {"x": x, "y": y, "mode": "lines", "line": {"color": colour, "shape": shape}, **options}


def guide(x: Sequence, y: Sequence) -> Record:
    style = {"color": "--faint", "dash": "dash", "width": 1}
    return line(x, y, "", showlegend=False, hoverinfo="skip") | {"line": style}


def bars(rows: list[Bar], from_zero: bool = True) -> Record:
    """The rows go by position, so that names may repeat or look like numbers."""
    trace = {
        "x": [row.value for row in rows],
        "y": [*range(len(rows))],
        "marker": {"color": [row.colour for row in rows]},
        "error_x": {
            "array": [row.interval and row.interval[1] - row.value for row in rows],
            "arrayminus": [row.interval and row.value - row.interval[0] for row in rows],
            "color": "--ink",
            "thickness": 1.25,
            "width": 0,
        },
    }
    kind = {"type": "bar", "orientation": "h"} if from_zero else {"mode": "markers"}
    x = {"showticklabels": False, "showgrid": False, "zerolinecolor": "--faint"}
    y = {"visible": False, "range": [len(rows) - 0.5, -0.5]}
    margin = {"l": 2, "r": 2, "t": 0, "b": 0}
    return figure([trace | kind], x | {"zeroline": from_zero}, y, margin=margin, hovermode=False)
