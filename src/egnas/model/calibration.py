"""From a network's logits to true probabilities, and from those to the best decisions."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from egnas.core.calibration import LARGEST_SCALE, SMALLEST_SCALE
from egnas.core.graph import Floats
from egnas.core.metrics import macro_f1, micro_f1
from egnas.core.problem import Problem
from egnas.core.task import Task

# A fit reads at most about so many logits.
MOST_LOGITS = 1_000_000
THRESHOLDS = 41


def calibrate(problem: Problem, logits: Floats) -> tuple[float, np.ndarray]:
    """The factor and the bias per class that make the validation nodes' `logits` true.

    The fit starts from the class weights undone. A normal prior holds a class there if few
    validation nodes speak for another bias.
    """
    task, shares = problem.task, problem.class_shares()
    prior = _as_logits(shares, task)
    weighted_prior = prior + np.log(task.class_weights or 1)
    logits, labels = _sample(problem, logits)
    evidence = logits - weighted_prior
    # As in Platt's scaling, n right answers are evidence for (n + 1) / (n + 2), not certainty.
    doubt = 2 / (len(labels) + 2)
    true = task.indicators(labels) * (1 - doubt) + doubt * shares

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        shift = values[1:]
        z = values[0] * evidence + prior + shift
        if task.multi_label:
            totals = np.logaddexp(0, z)
        else:
            top = z.max(axis=1, keepdims=True)
            totals = top + np.log(np.exp(z - top).sum(axis=1, keepdims=True))
        errors = np.exp(z - totals) - true
        loss = totals.sum() - np.vdot(true, z) + shift @ shift / 2
        return loss, np.append(np.vdot(errors, evidence), errors.sum(axis=0) + shift)

    bounds = [(SMALLEST_SCALE, LARGEST_SCALE), *[(None, None)] * task.classes]
    start = np.append(1, np.zeros(task.classes))
    fitted = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 60}).x
    return float(fitted[0]), prior + fitted[1:] - fitted[0] * weighted_prior


def best_offsets(problem: Problem, probabilities: Floats) -> np.ndarray:
    """The `Task.offsets` that suit the metric, given the validation nodes' true probabilities.

    For the accuracies, Bayes' rule gives them, which no luck among the validation nodes can
    upset. A ranking has no decision of its own: ROC AUC takes that of balanced accuracy, and
    average precision that of F1.
    """
    task = problem.task
    prior = _as_logits(probabilities.mean(axis=0), task)
    if task.metric == "accuracy" or (task.metric == "micro-f1" and not task.multi_label):
        return np.zeros(task.classes)
    if task.metric in ("balanced-accuracy", "roc-auc"):
        return -prior
    probabilities, labels = _sample(problem, probabilities)
    columns, f1 = task.scored_classes(), micro_f1 if task.metric == "micro-f1" else macro_f1
    true = task.indicators(labels)[:, columns]

    def score(offsets: np.ndarray) -> float:
        decided = replace(task, offsets=tuple(offsets)).decide(probabilities)
        return f1(true, task.indicators(decided)[:, columns], probabilities)

    # F1's best threshold lies between one half and the class's share. One number is searched, as
    # an offset for each class would fit the validation nodes' luck.
    farthest = -prior
    if task.metric == "micro-f1":
        farthest = np.full(task.classes, -prior.mean())
    elif columns != slice(None):
        farthest = np.eye(2)[task.positive] * max(abs(prior[0] - prior[1]), 1)
    return max((step * farthest for step in np.linspace(0, 1, THRESHOLDS)), key=score)


def _as_logits(shares: np.ndarray, task: Task) -> np.ndarray:
    shares = shares.astype(np.float64).clip(1e-9, 1 - 1e-9)
    return np.log(shares / (1 - shares) if task.multi_label else shares)


def _sample(problem: Problem, rows: Floats) -> tuple[Floats, np.ndarray]:
    most = max(MOST_LOGITS // problem.task.classes, 1000)
    chosen = np.random.default_rng(0).permutation(len(rows))[:most]
    return rows[chosen], problem.validation.labels[chosen]
