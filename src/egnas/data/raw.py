"""What every reader returns."""

from dataclasses import dataclass, field

import numpy as np

from egnas.core.graph import Features

PARTS = ("train", "validation", "test", "unlabelled")
TRAIN, VALIDATION, TEST, UNLABELLED = range(4)


@dataclass
class RawGraph:
    name: str
    matrix: Features
    senders: np.ndarray
    receivers: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    notes: list[str] = field(default_factory=list)
