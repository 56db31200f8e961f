"""Evolves aggregates, on training labels alone.

Trees on the population say what is left to explain. Children are scored by how well one split
explains that, the best join the population, and those that the trees do not use leave it.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from egnas.core.space import pick
from egnas.data.features.scaling import fit_scales, scaled
from egnas.data.relations.aggregates import Aggregate, Path
from egnas.data.relations.genes import Genes
from egnas.data.relations.judge import Judge, Splitter, Verdict

GENERATIONS = 12
# A generation tries at most so many children, and reads at most so many rows for them.
CHILDREN, ROWS_READ = 400, 1.2e8
POPULATION, NEWCOMERS = 80, 24
# The other children are drawn afresh.
MUTATED = 0.65
# The best split of the best of many columns of noise gains about this much, and this much more
# for each further target.
CHANCE, CHANCE_A_TARGET = 16, 6
# A simpler aggregate is as good if it gains this share.
NEARLY = 0.85
FEW_ENTITIES = 20
# A newcomer that correlates more than this with another adds too little.
ALIKE = 0.95
# Those that together have less than this share of the trees' gain leave the population.
IDLE_SHARE = 0.02
# The evolution ends after so many generations in a row that barely lowered the loss.
PATIENCE, PROGRESS = 3, 0.002
# It also ends if two generations remove less than this share of the loss.
WORTHWHILE = 0.01
# Beside the population, the trees get so many of the other columns: those that they used most.
OWN_COLUMNS = 40

Proposal = Callable[[np.random.Generator], Aggregate]


class Member(NamedTuple):
    aggregate: Aggregate
    values: np.ndarray
    # Of its best split: for what the population leaves, and for what the own columns leave.
    gains: np.ndarray


class Evolution:
    def __init__(
        self,
        genes: Genes,
        own: np.ndarray,
        judge: Judge,
        admits: Callable[[list[Member]], list[Member]],
        pool: Executor,
        seed: int,
    ) -> None:
        """`own` holds the columns that need no aggregate. `admits` leaves out what would leak."""
        self._genes, self._own, self._judge, self._admits = genes, own, judge, admits
        self._pool, self._random = pool, np.random.default_rng(seed)
        self._tried: set[Aggregate] = set()
        self._splitters: list[Splitter] = []
        self.population: list[Member] = []
        # Each member's share of the trees' gain.
        self.shares = np.zeros(0)
        self.pays = False

    @property
    def tried(self) -> int:
        return len(self._tried)

    def run(self, deadline: float | None) -> None:
        """The first generation always runs."""
        if not self._genes.paths:
            return
        unaided = verdict = self._judge.verdict(self._own)
        used = np.sort(np.argsort(-unaided.gains, kind="stable")[:OWN_COLUMNS])
        self._own = self._own[:, used]
        losses, took, views = [unaided.losses.mean()], 0.0, self._genes.views
        entities = np.unique(views.database.rows[views.examples], return_inverse=True)[1]
        for generation in range(GENERATIONS):
            began = time.monotonic()
            if generation and deadline is not None and began + took > deadline:
                break
            # Filters are chosen on half of the entities, and must hold on the others.
            order = entities if entities.max() > FEW_ENTITIES else np.arange(len(entities))
            is_shown = self._random.permutation(order.max() + 1)[order] % 2 == 0
            self._genes.is_shown = is_shown
            self._genes.residuals = verdict.residuals[:, generation % verdict.residuals.shape[1]]
            self._splitters = [Splitter([verdict, unaided], e) for e in (is_shown, ~is_shown)]
            proposals = self._children() if generation else self._founders()
            scored = self._scored(proposals, 1 if generation else 3)
            if newcomers := self._newcomers(scored, generation):
                self.population = self._admits(self.population + newcomers)
                verdict = self._select()
            losses.append(verdict.losses.mean())
            took = (time.monotonic() - began) / (1 if generation else 2)
            self.pays = min(losses) < losses[0] * (1 - WORTHWHILE)
            is_stuck = min(losses) > min(losses[:-PATIENCE], default=np.inf) * (1 - PROGRESS)
            if is_stuck or (generation and not self.pays):
                break

    def _member(self, aggregate: Aggregate) -> Member:
        values = self._genes.views.values(aggregate)
        shown, others = (each.gains(values) for each in self._splitters)
        return Member(aggregate, values, 2 * np.minimum(shown, others))

    def _simplified(self, member: Member, kind: int) -> Member:
        """Without the genes that add little."""
        for simpler in map(self._member, self._genes.simpler(member.aggregate)):
            if simpler.gains[kind] >= NEARLY * member.gains[kind]:
                return self._simplified(simpler, kind)
        return member

    def _founders(self) -> Iterator[tuple[Path, Proposal]]:
        """Those of the nearest paths tend to come first."""
        genes, ranked = self._genes, []
        for path in genes.paths:
            own: list[Proposal] = [partial(_itself, each) for each in genes.plain(path)]
            own += [partial(genes.filtered, path, field) for field in genes.fields[path]]
            keys = self._random.random(len(own)) * _distance(path) ** 2
            ranked += [(key, path, each) for key, each in zip(keys, own, strict=True)]
        return ((path, each) for _, path, each in sorted(ranked, key=itemgetter(0)))

    def _children(self) -> Iterator[tuple[Path, Proposal]]:
        genes, random, members = self._genes, self._random, self.population
        odds = np.array([_distance(path) ** -2.0 for path in genes.paths])
        merits = np.sqrt(self.shares + 1e-9)
        while True:
            if members and random.random() < MUTATED:
                parent = members[random.choice(len(members), p=merits / merits.sum())].aggregate
                yield parent.path, partial(genes.mutated, parent, pick(members, random).aggregate)
            else:
                path = genes.paths[random.choice(len(odds), p=odds / odds.sum())]
                yield path, partial(genes.drawn, path)

    def _scored(self, proposals: Iterable[tuple[Path, Proposal]], effort: int) -> list[Member]:
        views, read = self._genes.views, 0
        by_path: dict[Path, list[Proposal]] = {}
        for path, proposal in islice(proposals, effort * CHILDREN):
            if (read := read + len(views[path])) > effort * ROWS_READ:
                break
            by_path.setdefault(path, []).append(proposal)

        def score(proposal: Proposal, random: np.random.Generator) -> Member | None:
            aggregate = proposal(random)
            return None if aggregate in self._tried else self._member(aggregate)

        scored: list[Member] = []
        # A path at a time, so that its rows' values are read once and then let go.
        for own in by_path.values():
            scored += filter(None, self._pool.map(score, own, self._random.spawn(len(own))))
            views.release()
        self._tried |= {each.aggregate for each in scored}
        return scored

    def _newcomers(self, scored: list[Member], generation: int) -> list[Member]:
        """Those that add most, and those that say most alone: they steady an ensemble."""
        shapes, found = [_shape(each.values) for each in self.population], list[Member]()
        chance = CHANCE + CHANCE_A_TARGET * (self._judge.targets - 1)
        quotas = (NEWCOMERS, NEWCOMERS // 2) if generation else (POPULATION, 0)
        for kind, quota in enumerate(quotas):
            worth = [each.gains[kind] / _complexity(each.aggregate) for each in scored]
            wanted = len(found) + quota
            for at in np.argsort(worth, kind="stable")[::-1][: 5 * quota]:
                if worth[at] < chance or len(found) == wanted:
                    break
                member = self._simplified(scored[at], kind)
                if member.aggregate in (each.aggregate for each in (*self.population, *found)):
                    continue
                shape = _shape(member.values)
                # One that explains what its like cannot may take that one's place.
                rivals = shapes[len(self.population) :] if kind == 0 else shapes
                if not rivals or np.abs(np.array(rivals) @ shape).max() < ALIKE:
                    found.append(member)
                    shapes.append(shape)
        self._genes.views.release()
        return found

    def _select(self) -> Verdict:
        members = self.population
        favours = [1.0] * self._own.shape[1] + [1 / _complexity(e.aggregate) for e in members]
        table = np.column_stack([self._own, *(each.values.clip(-1e30, 1e30) for each in members)])
        verdict = self._judge.verdict(table.astype(np.float32), np.array(favours))
        gains = verdict.gains[self._own.shape[1] :]
        if not verdict.gains.any():
            gains = np.array([each.gains[1] for each in members])
        order = np.argsort(-gains, kind="stable")
        shares = gains[order] / max(gains.sum(), 1e-12)
        count = min(np.count_nonzero(shares[::-1].cumsum() > IDLE_SHARE), POPULATION)
        self.population, self.shares = [members[at] for at in order[:count]], shares[:count]
        return verdict


def _itself(aggregate: Aggregate, _: np.random.Generator) -> Aggregate:
    return aggregate


def _distance(path: Path) -> float:
    return 1 + sum(bool(step.via) + 0.5 * bool(at) for at, step in enumerate(path))


def _complexity(aggregate: Aggregate) -> float:
    """The more that was chosen to fit the labels, the more it has to gain."""
    chosen = len(aggregate.where) + bool(aggregate.per)
    return 1 + 0.25 * chosen + 0.1 * (_distance(aggregate.path) - 1)


def _shape(values: np.ndarray) -> np.ndarray:
    """The product of two is their correlation."""
    shown = values[:: len(values) // 4000 + 1]
    centred = scaled(shown, *(each[0] for each in fit_scales(shown[None])))
    centred -= centred.mean()
    return centred / max(np.linalg.norm(centred), 1e-12)
