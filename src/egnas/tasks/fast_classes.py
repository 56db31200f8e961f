"""A task with one label per node, on the kernels. `Task` is its plain reference."""

from functools import cached_property

import numpy as np

from egnas.backends.cpu.kernels.loss import cross_entropy, cross_entropy_gradient
from egnas.core.graph import Floats
from egnas.core.task import Task

_NO_LABELS = np.zeros(0, np.uint32)


class FastTask(Task):
    @staticmethod
    def like(task: Task) -> Task:
        return task if task.multi_label else FastTask(**vars(task))

    def probabilities(self, logits: Floats) -> Floats:
        return self._softmax(logits, _NO_LABELS)[0]

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        return self._softmax(logits, labels.astype(np.uint32))[1]

    def loss_gradient(self, logits: Floats, labels: np.ndarray) -> Floats:
        gradient = self.probabilities(logits)
        cross_entropy_gradient(labels.astype(np.uint32), self._weights, gradient)
        return gradient

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.class_weights or [1] * self.classes, np.float32)

    def _softmax(self, logits: Floats, labels: np.ndarray) -> tuple[Floats, float]:
        logits, out = np.ascontiguousarray(logits, np.float32), np.empty(logits.shape, np.float32)
        return out, cross_entropy(logits, labels, self._weights, out)
