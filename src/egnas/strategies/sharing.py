"""Whose tensors a child's layers start from."""

from collections.abc import Callable, Hashable, Sequence

from egnas.core.genome import Genome
from egnas.strategies.base import Trial

Donors = tuple[int | None, ...]

# Bounds the weights that full sharing keeps on disk, however long the search runs.
REMEMBERED_LAYERS = 512


class NoSharing:
    def donors(self, genome: Genome, parents: Sequence[Trial], givers: Sequence[int]) -> Donors:
        return (None,) * len(genome.layers)

    def record(self, trial: Trial) -> None:
        """Take note of a trial that left weights."""

    def needed(self, population: Sequence[Trial]) -> set[int]:
        return set()


class InheritedSharing(NoSharing):
    """From a parent whose layer matches; if both do, from the one that gave the layer's genes."""

    def donors(self, genome: Genome, parents: Sequence[Trial], givers: Sequence[int]) -> Donors:
        def donor(layer: int) -> int | None:
            # A mutation may have changed the depth since the crossover named the givers.
            giver = givers[min(layer, len(givers) - 1)]
            for parent in (parents[giver], parents[1 - giver]):
                matches = parent.job.genome.layer_key(layer) == genome.layer_key(layer)
                if matches and not parent.failed:
                    return parent.id
            return None

        return tuple(map(donor, range(len(genome.layers))))

    def needed(self, population: Sequence[Trial]) -> set[int]:
        return {member.id for member in population}


class FullSharing(NoSharing):
    """From the latest candidate whose layer matches, parent or not."""

    def __init__(self, key: Callable[[Genome, int], Hashable] = Genome.layer_key) -> None:
        self._key = key
        self.latest: dict[Hashable, Trial] = {}

    def donors(self, genome: Genome, parents: Sequence[Trial], givers: Sequence[int]) -> Donors:
        return tuple(self.latest[e].id if e in self.latest else None for e in self._keys(genome))

    def record(self, trial: Trial) -> None:
        for key in self._keys(trial.job.genome):
            # Inserting afresh keeps the dictionary ordered from stalest to freshest.
            self.latest.pop(key, None)
            self.latest[key] = trial
        while len(self.latest) > REMEMBERED_LAYERS:
            del self.latest[next(iter(self.latest))]

    def needed(self, population: Sequence[Trial]) -> set[int]:
        return {each.id for each in self.latest.values()}

    def _keys(self, genome: Genome) -> list[Hashable]:
        return [self._key(genome, layer) for layer in range(len(genome.layers))]


SHARING: dict[str, type[NoSharing]] = {
    "inherited": InheritedSharing,
    "none": NoSharing,
    "full": FullSharing,
}
