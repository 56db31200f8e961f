"""The roles of an edge table's columns: inferred for training, remembered for prediction."""

from dataclasses import dataclass, replace

from egnas.data.names import WEIGHT_NAMES, stem
from egnas.data.options import DataOptions
from egnas.data.raw import Layout
from egnas.data.read.edges import filter_conditions, holds_numbers
from egnas.data.read.formats.network import DIRECTION, SOURCE
from egnas.data.read.roles import IdCandidates, choose_endpoints, counts_rows
from egnas.data.summary import ColumnRole
from egnas.data.table import Table


@dataclass(frozen=True)
class EdgeColumns:
    # None for a table without columns.
    endpoints: tuple[str, str] | None
    weight: str | None
    filtered: list[str]
    ignored: list[str]

    def roles(self, edges: Table) -> list[ColumnRole]:
        roles = {
            **dict.fromkeys(edges.names, "unused"),
            **dict.fromkeys(self.ignored, "ignored"),
            **dict.fromkeys(self.filtered, "filter"),
            **dict(zip(self.endpoints or (), ("source", "target"), strict=False)),
            **({self.weight: "weight"} if self.weight else {}),
        }
        return [
            ColumnRole(name, "edges", role) for name, role in roles.items() if name != DIRECTION
        ]


def choose_edge_columns(
    edges: Table, ids: IdCandidates, options: DataOptions, ignored: list[str], layout: Layout | None
) -> EdgeColumns:
    if not len(edges) and (layout or len(edges.names) < 2):
        return EdgeColumns(None, None, [], ignored)
    filtered = [edges.find(key) for key in filter_conditions(options.edge_filter)]
    weight = _named_weight(edges, options, ignored, layout)
    if (
        layout
        and layout.endpoints
        and options.source is None
        and options.target is None
        and SOURCE not in edges.columns
    ):
        source, target = layout.endpoints
        if edges.named(source) or edges.named(target):
            for name in layout.endpoints:
                if not edges.named(name):
                    raise edges.lacks(name, "an endpoint in training")
            options = replace(options, source=source, target=target)
    taken = {*ignored, *filter(None, [weight, *filtered, *map(edges.find, options.event_time)])}
    # An edge list's third field is its weight, unless the first one may just number the rows.
    may_weigh = weight is None and "2" not in taken and _ends_in_number(edges)
    presumed = {"2"} if may_weigh and not counts_rows(edges["0"]) else set()
    endpoints = choose_endpoints(edges, ids, options, taken | presumed)
    if may_weigh and "2" not in endpoints and (layout is None or layout.weight):
        weight = "2"
    if layout and layout.weight and weight is None:
        raise edges.lacks(layout.weight, "the weight in training; name another with --weight")
    return EdgeColumns(endpoints, weight, [*filter(None, filtered)], ignored)


def _named_weight(
    edges: Table, options: DataOptions, ignored: list[str], layout: Layout | None
) -> str | None:
    if options.weight is not None:
        return edges.require(options.weight, "--weight")
    if layout and (layout.weight is None or edges.named(layout.weight)):
        return layout.weight and edges.named(layout.weight)
    given = {*ignored, edges.find(options.source), edges.find(options.target)}
    return next((n for n in edges.names if stem(n) in WEIGHT_NAMES and n not in given), None)


def _ends_in_number(edges: Table) -> bool:
    return not edges.has_header and len(edges.names) == 3 and holds_numbers(edges["2"])
