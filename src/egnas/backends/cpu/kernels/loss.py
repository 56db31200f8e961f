"""Softmax and cross-entropy over a few classes, where NumPy's time goes into its many calls."""

import numpy as np

from egnas.backends.cpu.kernels.compiler import LANES, Indices, Matrix, Row, kernel
from egnas.backends.cpu.kernels.functions import exp
from egnas.backends.cpu.kernels.vectors import load_first, store_first


@kernel
def cross_entropy(
    logits: Matrix, labels: Indices, class_weights: Row, probabilities: Matrix
) -> float:
    """Fill `probabilities`, and give the weighted mean loss of the rows that have a label."""
    rows, classes = logits.shape
    loss, total_weight = 0.0, 0.0
    for row in range(rows):
        largest = logits[row, 0]
        for label in range(classes):
            largest = max(largest, logits[row, label])
        for label in range(classes):
            probabilities[row, label] = logits[row, label] - largest
        if row < len(labels):
            loss -= class_weights[labels[row]] * probabilities[row, labels[row]]
    flat = probabilities.reshape(-1)
    for index in range(0, len(flat), LANES):
        left = len(flat) - index
        store_first(flat, index, exp(load_first(flat, index, LANES, left)), left)
    for row in range(rows):
        summed = np.float32(0)
        for label in range(classes):
            summed += probabilities[row, label]
        scale = np.float32(1) / summed
        for label in range(classes):
            probabilities[row, label] *= scale
        if row < len(labels):
            loss += class_weights[labels[row]] * np.log(summed)
            total_weight += class_weights[labels[row]]
    return loss / total_weight


@kernel
def cross_entropy_gradient(labels: Indices, class_weights: Row, probabilities: Matrix) -> None:
    """Turn the probabilities into the gradient of that loss by the logits."""
    total_weight = 0.0
    for label in labels:
        total_weight += class_weights[label]
    for row in range(len(labels)):
        probabilities[row, labels[row]] -= 1
        share = np.float32(class_weights[labels[row]] / total_weight)
        for label in range(probabilities.shape[1]):
            probabilities[row, label] *= share
