"""Finds columns of other tables that give the label away."""

from dataclasses import replace

import numpy as np

from egnas.core.problem import Labelled
from egnas.data.cells import quoted
from egnas.data.features.leaks import ENOUGH_EVIDENCE, LeakCheck
from egnas.data.names import words_of
from egnas.data.raw import Described, RawGraph
from egnas.data.relations.aggregates import Aggregate, Field, Path
from egnas.data.relations.database import Database
from egnas.data.relations.evolution import Member
from egnas.data.relations.paths import table_at
from egnas.data.relations.views import Views
from egnas.data.relations.wording import in_words
from egnas.data.table import Table

# An aggregate that explains this share of what the own columns leave says much about the label.
TELLING = 0.2


def source_of(database: Database, path: Path, field: Field) -> tuple[str, str | None]:
    """The table and the column that a field reads."""
    title = table_at(database, path)
    for join in field.joins:
        title = database.tables[title].references[join].target
    return title, field.column


class LeakGuard:
    """An aggregate that no unlabelled example has earns a score that none of them can have."""

    def __init__(self, raw: RawGraph, train: Views, unlabelled: Views, strata: np.ndarray) -> None:
        self._raw, self._train, self._unlabelled = raw, train, unlabelled
        nodes = np.arange(len(strata))
        described = Described("tables", Table("", {}, nodes), nodes)
        self._check = LeakCheck(
            described, Labelled(nodes, strata), np.zeros(len(nodes), bool), None
        )
        self._verdicts: dict[Aggregate, bool] = {}
        self._banned: set[tuple[str, str | None]] = set()
        self._suspects: set[Aggregate] = set()

    def open_paths(self, paths: list[Path]) -> list[Path]:
        """Without those through a table whose rows name labelled examples alone."""
        database, shut = self._train.database, {}
        ours, theirs = (database.has_rows(e.examples) for e in (self._train, self._unlabelled))
        for title, has_rows in ours.items():
            if not theirs[title].any() and has_rows.mean() * len(theirs[title]) >= ENOUGH_EVIDENCE:
                shut[title] = f"No unlabelled example has a row in {title}, so it is left out."
        self._raw.notes += [f"{note} --keep-leaks keeps it." for note in shut.values()]
        return [path for path in paths if not any(step.table in shut for step in path)]

    def admits(self, members: list[Member]) -> list[Member]:
        for each in members:
            if each.aggregate not in self._verdicts:
                self._verdicts[each.aggregate] = self._is_sound(each)
        self._unlabelled.release()
        return [
            each
            for each in members
            if self._verdicts[each.aggregate] and not self._banned & self._sources(each.aggregate)
        ]

    def allows(self, path: Path, field: Field) -> bool:
        return source_of(self._train.database, path, field) not in self._banned

    def point_out(self, members: list[Member]) -> None:
        if suspects := [each.aggregate for each in members if each.aggregate in self._suspects]:
            self._raw.notes.append(
                f'The feature "{in_words(suspects[0], self._train.database)}" all but decides the '
                "label. Unless it is known before the label is, the scores are too high: pass "
                "--ignore with its column."
            )

    def _sources(self, aggregate: Aggregate) -> set[tuple[str, str | None]]:
        found = {source_of(self._train.database, *each) for each in aggregate.fields()}
        return {each for each in found if each[1]}

    def _is_sound(self, member: Member) -> bool:
        aggregate, values, database = member.aggregate, member.values, self._train.database
        is_telling, sources = member.gains[1] > TELLING * len(values), self._sources(aggregate)
        if is_telling and self._check.amounts_leak(values[None], np.nanmedian([values], 1))[0]:
            self._suspects.add(aggregate)
            labels = [words_of(name) for name in self._raw.layout.labels]
            for title, column in sources:
                is_past = database.is_timed and database.tables[title].times is not None
                if not is_past and any(words <= words_of(str(column)) for words in labels):
                    self._ban(title, column)
        if not self._shuns_the_unlabelled(aggregate, values):
            return True
        if is_telling and len(sources) == 1:
            self._ban(*sources.pop())
        return False

    def _shuns_the_unlabelled(self, aggregate: Aggregate, values: np.ndarray) -> bool:
        def with_rows(views: Views) -> np.ndarray:
            count = replace(aggregate, statistic="count", field=None, where=(), per=None)
            return views.values(count) > 0

        theirs = self._unlabelled.values(aggregate)[with_rows(self._unlabelled)]
        if len(usual := np.unique(theirs[~np.isnan(theirs)])) > 1:
            return False
        ours = values[with_rows(self._train)]
        differs = ~np.isnan(ours) & (ours != (usual[0] if len(usual) else np.nan))
        return bool(differs.any() and differs.mean() * len(theirs) >= ENOUGH_EVIDENCE)

    def _ban(self, title: str, column: str | None) -> None:
        if (title, column) not in self._banned:
            self._banned.add((title, column))
            self._raw.notes.append(
                f"The column {quoted(column)} of {title} gives the label away and is left out. "
                "--keep-leaks keeps it."
            )
