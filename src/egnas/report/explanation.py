"""The page of `egnas explain`: why the model gave some examples their answers."""

import math
from pathlib import Path

from egnas.report import text
from egnas.report.figures import Bar, dots, figure, line, plain
from egnas.report.page import environment
from egnas.report.records import Record
from egnas.store.files import check_replaceable

# In a larger drawing, only the example and the nodes that matter most have their names beside them.
NAMED_NODES, STRONGEST_NODES = 25, 5


def check_writable(path: Path) -> None:
    mark = b"<title>egnas explanation</title>"
    check_replaceable(path, lambda page: mark in page.read_bytes(), "a page of explanations")


def render(explanations: list[Record]) -> str:
    parts = [
        (each, [*map(_bar, each["causes"])], _drawing(each["nodes"], each["edges"]))
        for each in explanations
    ]
    page = environment().get_template("explanation.html").render(parts=parts)
    # A name from an undecodable file holds lone surrogates, which UTF-8 cannot.
    return page.encode(errors="replace").decode()


def _bar(cause: Record) -> Bar:
    effect, value, instead = _effect(cause), text.clip(cause["value"], 60), cause["instead"]
    change = f"{value or 'blank'} rather than {text.clip(instead, 60)}" if instead else value
    note = " · ".join(filter(None, [cause["kind"], change]))
    colour = "--orange" if effect > 0 else "--blue"
    return Bar(cause["name"], effect, _signed(effect), colour=colour, note=note)


def _drawing(nodes: list[Record], edges: list[list[int]]) -> Record | None:
    if not nodes:
        return None
    x, y = zip(*_places(nodes, edges), strict=True)
    effects = [*map(_effect, nodes)]
    named = sorted(range(len(nodes)), key=lambda at: -abs(effects[at]))
    named = named[: NAMED_NODES if len(nodes) <= NAMED_NODES else STRONGEST_NODES]
    size, reach = 16 if len(nodes) <= 40 else 10, max(map(abs, effects)) or 1
    names = [
        plain(node["name"], 16) * (at in named or bool(node["is_example"]))
        for at, node in enumerate(nodes)
    ]
    circles = dots(x, y, "", text=names, textposition="top center", hoverinfo="text")
    circles |= {"mode": "markers+text", "hovertext": [*map(_hover, nodes)], "cliponaxis": False}
    circles["marker"] = {
        "color": effects,
        "colorscale": [[0, "--blue"], [0.5, "--rule"], [1, "--orange"]],
        "cmin": -reach,
        "cmax": reach,
        "opacity": 1,
        "size": [size + 6 * bool(node["is_example"]) for node in nodes],
        "symbol": ["star" if node["is_example"] else "circle" for node in nodes],
        "line": {"color": ["--ink" if e["is_example"] else "--faint" for e in nodes], "width": 1},
    }
    # A None breaks the line between one edge and the next.
    ends = ([end for a, b in edges for end in (own[a], own[b], None)] for own in (x, y))
    lines = line(next(ends), next(ends), "", hoverinfo="skip")
    lines["line"] = {"color": "--faint", "width": 1}
    hidden = {"visible": False, "fixedrange": False}
    return figure(
        [lines, circles],
        hidden,
        hidden | ({"scaleanchor": "x"} if "x" in nodes[0] else {}),
        showlegend=False,
        dragmode="zoom",
        margin=dict.fromkeys("lrtb", 20),
    )


def _places(nodes: list[Record], edges: list[list[int]]) -> list[list[float]]:
    if all(node.get("x") is not None for node in nodes):
        places = [(node["x"], node["y"]) for node in nodes]
    else:
        import networkx as nx

        graph: nx.Graph = nx.empty_graph(len(nodes))
        graph.add_edges_from((int(a), int(b)) for a, b in edges)
        places = [*nx.spring_layout(graph, seed=0).values()]
    return [[round(float(each), 3) for each in place] for place in places]


def _hover(node: Record) -> str:
    effect = "" if node["effect"] is None else f"effect {_signed(_effect(node))}"
    return "<br>".join(filter(None, [plain(node["name"]), plain(node["text"]), effect]))


def _effect(part: Record) -> float:
    """JSON has no NaN."""
    effect = float(part["effect"] or 0)
    return effect if math.isfinite(effect) else 0.0


def _signed(effect: float) -> str:
    return "+" * (effect > 0) + text.score(effect)
