"""Which rows a path reaches from each example, before the example's time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from egnas.data.relations.aggregates import Path, Step
from egnas.data.relations.database import Database, taken

MOST_PATHS, MOST_STEPS = 64, 3
# A path that leads through partners follows so many of the latest rows to them, and takes so
# many of each partner's latest rows: by the path's number of steps.
FOLLOWED, OF_EACH_PARTNER = (64, 24, 12), (64, 16, 8)


class Reached(NamedTuple):
    """Rising pairs of an example's position and a row."""

    owners: np.ndarray
    rows: np.ndarray

    def part(self, chosen: np.ndarray) -> "Reached":
        return Reached(self.owners[chosen], self.rows[chosen])

    def latest(self, count: int) -> "Reached":
        is_late = np.ones(len(self.rows), bool)
        is_late[:-count] = self.owners[:-count] != self.owners[count:]
        return self.part(is_late)

    def in_order(self) -> "Reached":
        """Also without repeats."""
        keys = self.owners.astype(np.int64) << 32 | self.rows
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return Reached((keys >> 32).astype(np.int32), keys.astype(np.int32))


class TooManyRowsError(Exception):
    pass


def table_at(database: Database, path: Path) -> str:
    return path[-1].table if path else database.entity


def all_paths(database: Database) -> list[Path]:
    """The shortest first."""
    paths: list[Path] = [()]
    for path in paths:
        if len(path) < MOST_STEPS and len(paths) < MOST_PATHS:
            paths += [(*path, step) for step in _steps(database, path)]
    return paths[: max(MOST_PATHS, sum(len(path) < 2 for path in paths))]


def _steps(database: Database, path: Path) -> Iterator[Step]:
    title = table_at(database, path)
    table, sideways = database.tables[title], [step for step in path if step.via]
    yield from (Step(*each) for each in database.referring(title) if not sideways)
    for via, (target, _) in table.references.items():
        for step in (Step(*each, via) for each in database.referring(target)):
            # Partners of partners are worth their cost only along one kind of edge.
            goes_on = target == database.entity and path[-1:] == (step,)
            if (not path or via != path[-1].column) and (not sideways or goes_on):
                yield step
                if path and not sideways and table.times is not None:
                    yield Step(step.table, step.column, via, latest=True)


def reach(database: Database, path: Path, examples: np.ndarray, each: int, most: float) -> Reached:
    """A row gives at most its `each` latest rows. Past `most` in all, it is an error."""
    own, as_of = database.rows[examples], database.as_of[examples]
    reached = Reached(np.arange(len(examples), dtype=np.int32), own)
    for at, step in enumerate(path):
        if step.via:
            each = OF_EACH_PARTNER[len(path) - 1] if at else min(each, 4 * OF_EACH_PARTNER[0])
            reached = reached.latest(1 if step.latest else FOLLOWED[len(path) - 1])
            target, theirs = database.tables[table_at(database, path[:at])].references[step.via]
            reached = Reached(reached.owners, taken(theirs, reached.rows, -1))
            is_own = (reached.rows == own[reached.owners]) & (target == database.entity)
            reached = reached.part((reached.rows >= 0) & ~is_own).in_order()
        index = database.tables[step.table].indexes[step.column]
        limits = database.first_unseen(step.table, as_of, None if at or step.via else step.column)
        ends = index.ends(reached.rows, limits[reached.owners])
        counts = (ends - index.starts[reached.rows]).clip(max=each)
        if (total := counts.sum()) > most:
            raise TooManyRowsError
        places = (ends - counts.cumsum()).repeat(counts) + np.arange(total)
        reached = Reached(reached.owners.repeat(counts), index.members[places])
        reached = reached.in_order() if at else reached
    return reached
