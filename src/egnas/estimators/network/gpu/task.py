"""A task and some nodes' labels, on a device."""

import numpy as np
import torch
from torch import Tensor

from egnas.backends.torch.pieces import uploaded
from egnas.core.task import Task


class GpuTask:
    def __init__(self, task: Task, labels: np.ndarray, device: str) -> None:
        self.task, self._labels = task, labels
        self._truth = uploaded(task.truth(labels), device)
        self.targets = uploaded(task.targets(labels).astype(np.float32), device)
        self.weights = uploaded(task.loss_weights(labels), device)

    def loss(self, logits: Tensor) -> Tensor:
        losses = self.weights * self.task.losses_on_device(logits, self.targets)
        return losses.sum(dtype=torch.float64)

    def score(self, logits: Tensor) -> Tensor:
        task, expected = self.task, self.task.expected_on_device(logits)
        if on_device := task.metrics[task.metric].on_device:
            return on_device(*task.scored_on_device(self._truth, expected))
        score = task.score(expected.cpu().numpy(), self._labels)
        return logits.new_tensor(score, dtype=torch.float64)
