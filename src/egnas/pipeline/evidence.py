"""Which labels judge the candidates, and which the delivered model learns from."""

from dataclasses import replace

from egnas.core.errors import InputError
from egnas.core.genome import Genome, Layer
from egnas.core.pairs import PairGraph
from egnas.data import Dataset
from egnas.estimators import profile_of
from egnas.pipeline.settings import Request, Settings
from egnas.strategies.catalogue import STRATEGIES
from egnas.strategies.family import SLICES
from egnas.strategies.settings import DEFAULT_SECONDS

# So many validation nodes tell candidates apart well enough.
ENOUGH_NODES = 2500
# Folds are affordable if this network gets so many epochs in each, within one slice of the time.
_GCN = Genome((Layer("gcn", "sum", "relu", 1, 64, 0.5),) * 2, 0.01, 0.0)
_EPOCHS = 100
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
    # The edges of a group go to one fold.
    graph, dealt = problem.graph, problem.train.nodes
    if folds > 1 + len({*graph.groups[dealt]} if isinstance(graph, PairGraph) else dealt):
        raise InputError(f"the labels are too few for {folds} folds; lower --folds")
    refit = dataset.drew_split if settings.refit is None else settings.refit
    settings = settings.model_copy(update={"folds": folds, "refit": refit})
    return replace(request, settings=settings), replace(dataset, problem=problem.in_folds(folds))


def _usual_folds(settings: Settings, dataset: Dataset) -> int:
    """Each fold is as large as the validation part, a fifth of the labels that were split."""
    wants_small = settings.single or settings.max_parameters or settings.max_latency
    is_apt = STRATEGIES[settings.strategy].blends and settings.device == "cpu" and not wants_small
    problem, folds = dataset.problem, 4 if dataset.drew_split else 5
    are_few = FEWEST_IN_A_FOLD <= len(problem.validation.nodes) < ENOUGH_NODES
    if not (is_apt and dataset.drew_validation and are_few) or dataset.is_ordered:
        return 1
    seconds = folds * _EPOCHS * profile_of(problem).epoch_seconds(_GCN)
    worth = min(NOISY_NODES / len(problem.validation.nodes), 1)
    return folds if seconds <= worth * (settings.time or DEFAULT_SECONDS) / SLICES else 1
