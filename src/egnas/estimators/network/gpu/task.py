"""A task and some nodes' labels, on a device. `egnas.core.task.Task` is the plain reference."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from egnas.backends.torch.inputs import uploaded
from egnas.core.task import Task
from egnas.estimators.network.gpu.metrics import METRICS


class GpuTask:
    def __init__(self, task: Task, labels: np.ndarray, device: str) -> None:
        self._task, self.multi_label = task, task.multi_label
        self.true = uploaded(task.indicators(labels), device)
        self.targets = self.true.float()
        self.weights = uploaded(task.loss_weights(labels).reshape(len(labels), -1), device)
        self._classes = torch.arange(task.classes, device=device)
        self._signs = 1 - 2 * self.targets
        self._true_weights = -self.targets * self.weights

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.multi_label else logits.softmax(1)

    def loss(self, logits: Tensor) -> Tensor:
        if self.multi_label:
            losses = self.weights * functional.softplus(self._signs * logits)
        else:
            losses = self._true_weights * logits.log_softmax(1)
        return losses.sum(dtype=torch.float64)

    def score(self, logits: Tensor) -> Tensor:
        chances, columns = self.probabilities(logits), self._task.scored_classes()
        predicted = chances.argmax(1, keepdim=True) == self._classes
        if self.multi_label:
            predicted = (chances > 0.5) | (predicted & self._task.at_least_one)
        scored = (each[:, columns] for each in (self.true, predicted, chances))
        return METRICS[self._task.metric](*scored)
