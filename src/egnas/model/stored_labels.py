"""The training labels that a model file of format 1 holds, by digests of their nodes' ids."""

import hashlib

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from egnas.core.graph import Floats
from egnas.core.problem import Labelled
from egnas.core.task import Task

# Regressed on true probabilities, a graph's own labels have the slope 1, and another graph's 0.
LEAST_SLOPE = 0.5


class StoredNode(BaseModel):
    classes: list[NonNegativeInt]


class StoredLabels(BaseModel):
    nodes: dict[str, StoredNode]

    def found_in(self, ids: np.ndarray, task: Task) -> Labelled:
        keys = enumerate(_digest(str(name).removesuffix(".0")) for name in ids.tolist())
        named = {node: self.nodes[key] for node, key in keys if key in self.nodes}
        held = np.zeros((len(named), task.outputs), bool)
        for row, node in enumerate(named.values()):
            held[row, node.classes] = True
        return Labelled(np.array([*named], np.int64), held.argmax(1) if task.is_exclusive else held)


def agree(known: Labelled, logits: Floats, task: Task) -> bool:
    """Whether these can be the graph's own labels, given the logits of a pass without any.

    Where that pass knows nothing, it cannot speak against them.
    """
    if not len(known.nodes):
        return False
    unweighted = logits[known.nodes] - np.log(getattr(task, "class_weights", None) or 1).astype(
        np.float32
    )
    stated, true = task.expected(unweighted), task.targets(known.labels)
    stated, true = stated - stated.mean(axis=0), true - true.mean(axis=0)
    spread = np.vdot(stated, stated)
    by_chance = np.sqrt(abs(np.vdot(stated.T @ stated, true.T @ true)) / len(true))
    return bool(np.vdot(stated, true) >= min(LEAST_SLOPE * spread, spread - 3 * by_chance))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
