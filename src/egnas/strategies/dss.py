"""DSS: small supernets in turn. Each keeps the last one's winners, and tries new candidates."""

from dataclasses import replace

from egnas.core.architecture import AGGREGATORS, architecture, tuned
from egnas.core.genes import MERGES
from egnas.core.genome import MAX_LAYERS, Genome
from egnas.strategies.base import Trial
from egnas.strategies.phased import Phase, Phased
from egnas.strategies.sane import LAYERS, SUPERNET_EPOCHS

# For each choice, a supernet holds so many candidates.
HELD = 3
# So a round costs about as much as SANE's supernet.
EPOCHS = SUPERNET_EPOCHS * len(AGGREGATORS) // HELD
ROUNDS = -(-(len(AGGREGATORS) - 1) // (HELD - 1))
# So many searches run side by side. Each round's winner is trained so many more times.
SEARCHES, RETRAININGS = 2, 4
# The standard GAT's width, activation, dropout, rate and decay.
RETRAINED_AS = 64, "elu", 0.6, 0.005, 5e-4
PLANNED = SEARCHES * ROUNDS * (1 + RETRAININGS)


class Dss(Phased):
    def phases(self) -> Phase[None]:
        """With budget to spare, new searches follow."""
        depth = min(self.settings.layers or LAYERS, MAX_LAYERS - 2)
        # It stands for what the supernet will choose, in estimates of time and memory.
        stand_in = architecture(["gat"] * depth, [True] * depth, "lstm")
        choices = [[*AGGREGATORS]] * depth + [[*MERGES]]
        while True:
            untried = [
                [self.random.permutation(e).tolist() for e in choices] for _ in range(SEARCHES)
            ]
            kept = [[each.pop() for each in own] for own in untried]
            winners: list[Trial] = []
            for _ in range(ROUNDS):
                trials = yield [
                    self.job(stand_in, supernet_epochs=EPOCHS, candidates=_refilled(*own))
                    for own in zip(kept, untried, strict=True)
                ]
                pairs = zip(kept, trials, strict=True)
                kept = [_chosen(e.job.genome) if e.result.chosen else own for own, e in pairs]
                winners += trials
                self.generation += 1
            widened = [(tuned(each.job.genome, *RETRAINED_AS), each.id) for each in winners]
            yield [self.job(genome, parents=(at,)) for genome, at in widened * RETRAININGS]


def _refilled(kept: list[str], untried: list[list[str]]) -> tuple[tuple[str, ...], ...]:
    """It takes the new candidates out of `untried`."""
    pairs = zip(kept, untried, strict=True)
    return tuple((own, *(new.pop() for _ in new[: HELD - 1])) for own, new in pairs)


def _chosen(genome: Genome) -> list[str]:
    names = {layer: name for name, layer in AGGREGATORS.items()}
    return [*(names[replace(each, left_out=False)] for each in genome.layers[1:-1]), genome.merge]
