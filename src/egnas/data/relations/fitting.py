"""Finds what is worth taking from the tables around the examples."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from egnas.core.graph import SPARSE_DENSITY, Graph
from egnas.core.problem import Labelled, Problem
from egnas.core.table_genome import Trees
from egnas.data.features.scaling import fit_scales
from egnas.data.relations.aggregates import Aggregate, Condition, Field, Path
from egnas.data.relations.database import Database
from egnas.data.relations.evolution import Evolution, Member
from egnas.data.relations.genes import Genes
from egnas.data.relations.judge import Judge
from egnas.data.relations.lasting import Lasting
from egnas.data.relations.late_rows import check_late_rows
from egnas.data.relations.leaks import LeakGuard, source_of
from egnas.data.relations.paths import TooManyRowsError, all_paths, table_at
from egnas.data.relations.preparation import Search
from egnas.data.relations.relations import (
    Feature,
    Input,
    Messages,
    Neighbours,
    Relations,
    latest_examples,
    reached_shares,
)
from egnas.data.relations.views import View, Views
from egnas.data.relations.wording import in_words
from egnas.estimators.table.columns import GraphColumns, fit_basis

# The evolution learns from at most so many examples: fewer, where they have more rows than this.
MOST_EXAMPLES, FEWEST_EXAMPLES, SEARCHED_ROWS = 16_000, 2000, 1_500_000
# All the examples together read at most so many rows of a path, or twice the largest table's.
MOST_ROWS = 20_000_000
COMPARED_EXAMPLES, MOST_AVERAGED = 2000, 200_000
# Typed networks hear so many paths, and so many of the latest rows of each, within a total.
TYPED_PATHS, TYPED_ROWS, FEWEST_TYPED_ROWS, TYPED_NODES, TYPED_INPUTS = 3, 16, 3, 250_000, 24
# Earlier labels are heard along the paths where they agree with an example's by so many deviations.
LABEL_PATHS, AGREEMENT = 3, 4


def fit_relations(
    search: Search, problem: Problem, seed: int, deadline: float | None, threads: int
) -> tuple[Relations, int]:
    """Also how many aggregates were tried. It adds any warning to the notes of `search.raw`."""
    raw, database, task = search.raw, search.database, problem.task
    each, most = _row_limits(database, raw.notes)
    train, random = _sample(database, problem.train, each, seed), np.random.default_rng(seed)
    views = Views(database, train.nodes, each, np.inf)
    paths = _affordable_paths(
        views, min(2 * SEARCHED_ROWS, most * len(train.nodes) / len(database.rows))
    )
    own = _known_columns(problem.graph, train.nodes)

    def views_of(is_chosen: np.ndarray) -> Views:
        chosen = random.permutation(np.flatnonzero(is_chosen))[:COMPARED_EXAMPLES]
        return Views(database, np.sort(chosen), each, np.inf)

    guard = LeakGuard(raw, views, views_of(search.is_unlabelled), task.strata(train.labels))
    paths = paths if search.keeps_leaks else guard.open_paths(paths)
    lasting = Lasting(views_of(database.as_of > database.as_of[problem.train.nodes].max()))

    def admits(members: list[Member]) -> list[Member]:
        return lasting.among(members if search.keeps_leaks else guard.admits(members))

    with ThreadPoolExecutor(threads) as pool:
        if not (database.is_timed or search.keeps_leaks):
            check_late_rows(views, own, task, train.labels, pool)
        genes, judge = Genes(views, paths), Judge(task, train.labels, pool)
        evolution = Evolution(genes, own, judge, admits, pool, seed)
        evolution.run(deadline)
    guard.point_out(evolution.population)
    shares = dict(
        zip((e.aggregate for e in evolution.population), evolution.shares.tolist(), strict=True)
    )
    always = [Member(each, views.values(each), np.zeros(2)) for each in _always(genes)]
    shares |= {e.aggregate: 0 for e in lasting.among(always) or always if e.aggregate not in shares}
    # A plain graph does without, and then needs no edge column to predict.
    if not (evolution.pays or raw.layout.is_relational):
        return Relations(), evolution.tried
    features = tuple(_features(shares, views))
    messages = tuple(_messages(features, genes, guard.allows, len(database.rows)))
    fields = [field for each in features for field in each.aggregate.fields()]
    fields += [(each.path, field) for each in messages for field in each.fields]
    used = {source_of(database, *each) for each in fields}
    filled = np.size(problem.graph.features) / problem.graph.nodes + len(features)
    # Edges hear the labels at their ends through `Graph.incidence`.
    hears_labels = database.is_timed and not raw.incidence
    relations = Relations(
        columns={
            title: tuple(e.encoder for name, e in table.columns.items() if (title, name) in used)
            for title, table in database.tables.items()
        },
        most_rows=each,
        features=features,
        messages=messages,
        neighbours=_neighbours(views, paths, problem) if hears_labels else (),
        is_dense=filled > SPARSE_DENSITY * (problem.graph.width + len(features))
        if database.is_timed
        else None,
        reached=reached_shares(database, len(raw.keys.ids)),
    )
    return relations, evolution.tried


def _row_limits(database: Database, notes: list[str]) -> tuple[int, int]:
    """For one example, and for all. Many examples of one long history would take their product."""
    most = max(MOST_ROWS, 2 * max(table.size for table in database.tables.values()))
    counts, each = [own for _, own in database.own_counts(np.s_[:])], 2**30
    while each > 32 and any(own.clip(max=each).sum() > most for own in counts):
        each //= 2
    if each < 2**30:
        notes.append(
            f"The histories are long, so a feature reads an example's latest {each:,} rows."
        )
    return each, most


def _sample(database: Database, train: Labelled, each: int, seed: int) -> Labelled:
    """In the order of time, so that the judge's folds are periods."""
    train = train.part(np.random.default_rng(seed).permutation(len(train.nodes))[:MOST_EXAMPLES])
    rows = max(
        (own.clip(max=each).mean() for _, own in database.own_counts(train.nodes)), default=0
    )
    train = train.part(slice(max(int(SEARCHED_ROWS / max(rows, 1)), FEWEST_EXAMPLES)))
    return train.part(database.as_of[train.nodes].argsort(kind="stable"))


def _affordable_paths(views: Views, most: float) -> list[Path]:
    """The rows that refer to the entity count at any cost."""
    each, paths = views.limits[0], []
    for path in all_paths(views.database):
        is_direct = len(path) < 2 and not any(step.via for step in path)
        views.limits = each, np.inf if is_direct else most
        with suppress(TooManyRowsError):
            paths += [path] * bool(len(views[path]))
    views.limits = each, np.inf
    return paths


def _known_columns(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """What candidates have without any aggregate: a node's own features, and its neighbours'."""
    if not graph.width:
        return np.zeros((len(nodes), 0), np.float32)
    if graph.edges and graph.nodes <= MOST_AVERAGED:
        genome = Trees((), 1, 0, direction="both", hops=2 * (not graph.is_featureless))
        return GraphColumns(graph, fit_basis(graph.features)).table(genome, nodes)
    own = Graph(graph.features[nodes], graph.adjacency)
    return GraphColumns(own, fit_basis(own.features)).table(Trees((), 1, 0), np.s_[:])


def _always(genes: Genes) -> Iterator[Aggregate]:
    """Each kind of row counts, and the entity's dates are among its own columns."""
    for path in genes.paths:
        if len(path) == 1:
            yield Aggregate(path, "count")
    if genes.views.database.is_timed:
        dates = (e for e in genes.fields[()] if e.part == "age" and not e.joins)
        yield from (Aggregate((), "latest", each) for each in dates)


def _scale(values: np.ndarray) -> dict[str, float]:
    centres, scales = fit_scales(values.clip(-1e300, 1e300)[None])
    return {"centre": centres[0], "scale": scales[0]}


def _features(shares: dict[Aggregate, float], views: Views) -> Iterator[Feature]:
    marked = [np.zeros(len(views.examples), bool)]
    for aggregate, share in shares.items():
        values = views.values(aggregate)
        # Aggregates over the same rows are missing together, and one mark does for them all.
        is_new = bool((np.array(marked) != np.isnan(values)).mean(axis=1).min() > 0.03)
        marked += [np.isnan(values)] * is_new
        words = in_words(aggregate, views.database)
        known = values[~np.isnan(values)]
        bounds = (known.min(), known.max()) if views.database.is_timed and len(known) else None
        facts = {"share": share, "marks_missing": is_new, "bounds": bounds, **_scale(values)}
        yield Feature.model_validate({"aggregate": aggregate, "words": words, **facts})
        views.release()


def _messages(
    features: tuple[Feature, ...],
    genes: Genes,
    allows: Callable[[Path, Field], bool],
    examples: int,
) -> Iterator[Messages]:
    """Along the paths that paid most, with the fields that paid first."""
    worth: dict[Path, float] = defaultdict(float)
    for each in features:
        worth[each.aggregate.path] += each.share + 1e-6
    paths = sorted(filter(None, worth), key=lambda path: -worth[path])[:TYPED_PATHS]
    rows = min(TYPED_ROWS, TYPED_NODES // (examples * max(len(paths), 1)))
    for path in paths if rows >= FEWEST_TYPED_ROWS else ():
        view, paid = genes.views[path], [e.aggregate for e in features if e.aggregate.path == path]
        fields = [field for each in paid for at, field in each.fields() if at == path]
        fields += [each for each in genes.fields[path] if not each.joins]
        fields = [each for each in dict.fromkeys(fields) if allows(path, each)]
        numbers = [each for each in fields if each.part not in ("code", "words")][:TYPED_INPUTS]
        marks = [condition for each in paid for condition in each.where]
        marks += [mark for each in fields for mark in _commonest(view, each)]
        yield Messages(
            path=path,
            rows=rows,
            numbers=tuple(Input(field=each, **_scale(view.values(each))) for each in numbers),
            marks=tuple(dict.fromkeys(marks))[:TYPED_INPUTS],
        )
        genes.views.release()


def _commonest(view: View, field: Field) -> list[Condition]:
    if field.part != "code":
        return []
    codes, counts = np.unique(view.values(field), return_counts=True)
    common = codes[(counts > 0.02 * len(view)) & ~np.isnan(codes)]
    return [Condition(field, view.spelt(field, int(code))) for code in common]


def _neighbours(views: Views, paths: list[Path], problem: Problem) -> tuple[Neighbours, ...]:
    database, train, agreements = views.database, problem.train, {}
    targets = np.zeros((len(database.rows), problem.task.outputs))
    targets[train.nodes] = problem.task.targets(train.labels)
    targets[train.nodes] -= targets[train.nodes].mean(axis=0)
    for path in filter(None, paths):
        references = views[path].table.references.items()
        joins: list[str | None] = [n for n, e in references if e.target == database.entity]
        for join in joins + [None] * (table_at(database, path) == database.entity):
            found = Neighbours(path=path, join=join)
            heard = latest_examples(database, found.rows(views[path]), train.nodes) @ targets
            by_chance = np.linalg.norm(heard[train.nodes] * targets[train.nodes].std(axis=0))
            agreements[found] = abs(np.vdot(heard, targets)) / max(by_chance, 1e-12)
    best = sorted(agreements, key=lambda each: -agreements[each])[:LABEL_PATHS]
    return tuple(each for each in best if agreements[each] > AGREEMENT)
