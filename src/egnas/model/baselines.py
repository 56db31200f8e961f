"""What can be had without a search."""

from threadpoolctl import threadpool_limits

from egnas.core.genome import Genome, Layer
from egnas.core.graph import Floats
from egnas.core.job import Job
from egnas.core.problem import Problem
from egnas.estimators import Trainer
from egnas.estimators.catalogue import held_out_logits
from egnas.model.ensemble import Member

PERCEPTRON = Genome(
    layers=(
        Layer("none", "sum", "relu", heads=1, units=64, dropout=0.2),
        Layer("none", "sum", "linear", heads=1, units=64, dropout=0.5),
    ),
    learning_rate=0.01,
    weight_decay=5e-4,
)
EPOCHS = 200
PATIENCE = 20
# One that is stopped sooner would make the graph look more useful than it is.
FEWEST_EPOCHS = 30


def without_graph(problem: Problem, seed: int, deadline: float | None) -> Floats | None:
    """A perceptron on the nodes' own features, or None if it diverges or has too little time."""
    with threadpool_limits(1, "blas"):
        job = Job(0, PERCEPTRON, EPOCHS, patience=PATIENCE)
        result, weights = Trainer(problem).train(job, seed, deadline=deadline)
    if weights is None or (result.status == "stopped" and result.epochs < FEWEST_EPOCHS):
        return None
    logits = Member(PERCEPTRON, weights).logits(problem.graph, problem.task)
    if problem.folds > 1:
        logits[problem.held_out.nodes] = held_out_logits(PERCEPTRON, weights, problem)
    return problem.task.expected(logits)
