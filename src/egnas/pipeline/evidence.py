"""Which labels judge the candidates, and which the delivered model learns from."""

from dataclasses import replace

from egnas.core.collection import WholeGraphs
from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.pairs import PairGraph
from egnas.core.problem import Problem
from egnas.data import Dataset
from egnas.estimators import profile_of
from egnas.pipeline.settings import Request, Settings
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.family import Pace
from egnas.strategies.recipes import pooled_recipes

# So many validation nodes tell candidates apart well enough.
ENOUGH_NODES = 2500
_GCN = Genome((Layer("gcn", "sum", "relu", 1, 64, 0.5),) * 2, 0.01, 0.0)
# Past so many validation nodes, folds tell ever less, and must be cheaper in proportion.
NOISY_NODES = 400
FEWEST_IN_A_FOLD = 5


def with_folds_and_refit(request: Request, dataset: Dataset) -> tuple[Request, Dataset]:
    """Settle what was left open. It is stored, so that a resumed run keeps it."""
    settings, problem = request.settings, dataset.problem
    folds = settings.folds or _usual_folds(settings, dataset)
    if folds > 1 and not dataset.drew_validation:
        raise InputError("the split names its validation nodes; leave those out, or --folds")
    if folds > 1 and dataset.is_ordered:
        raise InputError(
            "folds would mix the times or groups; pass --split-by random, or no --folds"
        )
    if folds > _most_folds(problem):
        raise InputError(f"the labels are too few for {folds} folds; lower --folds")
    refit = dataset.drew_split if settings.refit is None else settings.refit
    settings = settings.model_copy(update={"folds": folds, "refit": refit})
    return replace(request, settings=settings), replace(dataset, problem=problem.in_folds(folds))


def _most_folds(problem: Problem) -> int:
    """A group goes to one fold."""
    graph, dealt = problem.graph, problem.train.nodes
    return 1 + len({*graph.groups[dealt]} if isinstance(graph, PairGraph | WholeGraphs) else dealt)


def _usual_folds(settings: Settings, dataset: Dataset) -> int:
    """Each fold is as large as the validation part, a fifth of the labels that were split."""
    wants_small = settings.single or settings.max_parameters or settings.max_latency
    is_apt = STRATEGIES[settings.strategy].blends and settings.device == "cpu" and not wants_small
    problem, folds = dataset.problem, 4 if dataset.drew_split else 5
    are_few = FEWEST_IN_A_FOLD <= len(problem.validation.nodes) < ENOUGH_NODES
    if not (is_apt and dataset.drew_validation and are_few) or dataset.is_ordered:
        return 1
    profile, worth = profile_of(problem), min(NOISY_NODES / len(problem.validation.nodes), 1)
    genome = next(pooled_recipes(profile)).genome if profile.pooled else _GCN
    pace = Pace.of(settings, bool(profile.pooled))
    # Such a network must get twice the fewest epochs in each fold, within one slice of the time.
    seconds = folds * 2 * pace.fewest_epochs * profile.epoch_seconds(genome)
    has_groups = not profile.pooled or folds <= _most_folds(problem)
    return folds if seconds <= worth * pace.slice and has_groups else 1
