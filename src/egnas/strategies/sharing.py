"""Whose tensors a child's layers start from."""

from collections.abc import Sequence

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

    def __init__(self) -> None:
        self._latest: dict[tuple[object, ...], int] = {}

    def donors(self, genome: Genome, parents: Sequence[Trial], givers: Sequence[int]) -> Donors:
        return tuple(self._latest.get(key) for key in _layer_keys(genome))

    def record(self, trial: Trial) -> None:
        for key in _layer_keys(trial.job.genome):
            # Inserting afresh keeps the dictionary ordered from stalest to freshest.
            self._latest.pop(key, None)
            self._latest[key] = trial.id
        while len(self._latest) > REMEMBERED_LAYERS:
            del self._latest[next(iter(self._latest))]

    def needed(self, population: Sequence[Trial]) -> set[int]:
        return set(self._latest.values())


def _layer_keys(genome: Genome) -> list[tuple[object, ...]]:
    return [genome.layer_key(layer) for layer in range(len(genome.layers))]


SHARING: dict[str, type[NoSharing]] = {
    "inherited": InheritedSharing,
    "none": NoSharing,
    "full": FullSharing,
}
