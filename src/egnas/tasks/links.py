"""Whether two nodes are linked. The examples are edges, and non-edges that were drawn."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.task import Metric
from egnas.tasks.metrics import CLASS_METRICS, Metrics, hits, reciprocal_rank
from egnas.tasks.mistakes import as_records, by_threshold, worst_rows
from egnas.tasks.several_labels import SeveralLabels

# What a pair is. A score counts the edges and as many `RANDOM` non-edges. `FURTHER` non-edges count
# in the loss alone, and a `CANDIDATE` only in the ranking of a test edge.
EDGE, RANDOM, FURTHER, CANDIDATE = range(4)
# With `PairGraph.nearness`, the baseline's score, and which test edge's ranking the pair is in.
LABEL = np.dtype([("kind", "i4"), ("nearness", "f4"), ("baseline", "f4"), ("ranking", "i4")])
NO_RANKING = -1
RANKED_HITS = 10
SUREST = 100


class _LinkMetrics(Metrics):
    def __missing__(self, name: str) -> Metric:
        if not (found := re.fullmatch("hits@([1-9][0-9]{0,8})", name)):
            raise KeyError(name)
        return Metric(f"Hits@{found[1]}", partial(hits, places=int(found[1])), ranks=True)


@dataclass(frozen=True)
class Links(SeveralLabels):
    name, baseline = "links", "adamic_adar"
    metrics = _LinkMetrics(
        {name: CLASS_METRICS[name] for name in ("roc-auc", "average-precision")},
        mrr=Metric("MRR", reciprocal_rank, ranks=True),
    )

    metric: str = "roc-auc"

    def __post_init__(self) -> None:
        if self.metric not in self.metrics:
            raise InputError(
                f"unknown metric {self.metric!r} for links; choose from "
                f"{', '.join(self.metrics)}, or hits@ and a number, as in hits@100"
            )

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels["kind"][:, None] == EDGE

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels["kind"]

    def expected(self, logits: Floats) -> Floats:
        return scipy.special.expit(logits)

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        wrong = np.where(self.targets(labels), -logits, logits)
        return float((wrong.clip(0) + np.log1p(np.exp(-abs(wrong)))).mean(dtype=np.float64))

    def loss_weights(self, labels: np.ndarray) -> Floats:
        return np.full((len(labels), 1), 1 / len(labels), np.float32)

    def reweighted(self, train_labels: np.ndarray, class_weights: str) -> Self:
        return self

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        return self.score_of(link_scores(expected, labels), labels)

    def score_of(self, scores: np.ndarray, labels: np.ndarray) -> float:
        counted = labels["kind"] <= RANDOM
        true = self.targets(labels[counted])
        return float(self.metrics[self.metric].score(true, true, scores[counted, None]))

    def interval(self, expected: Floats, labels: np.ndarray) -> list[float]:
        counted = labels["kind"] <= RANDOM
        return super().interval(expected[counted], labels[counted])

    def calibrate(
        self, train_labels: np.ndarray, logits: Floats, labels: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """None: a factor would blend a lone network with the nearness, and change its ranking."""
        return 1.0, np.zeros(1)

    def best_offsets(
        self, expected: Floats, labels: np.ndarray, searched: np.ndarray | None = None
    ) -> np.ndarray:
        return np.zeros(1)

    def decision(self, classes: list[Any]) -> dict[str, Any]:
        return {}

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        """Every metric, and how the edges rank among their candidates, beside the baseline."""
        rivals = {"model": link_scores(expected, labels), self.baseline: labels["baseline"]}
        tasks = [replace(self, metric=name) for name in {**self.metrics, self.metric: None}]
        by_metric = {
            task.metric: {name: task.score_of(own, labels) for name, own in rivals.items()}
            for task in tasks
        }
        scores, is_edge = rivals["model"], labels["kind"] == EDGE
        counted = labels["kind"] <= RANDOM
        # There are as many edges as random pairs, so the median score should part them.
        above = scores - np.median(scores[counted])
        rows = worst_rows(np.where(is_edge, -above, above) * counted, is_edge)
        details: dict[str, dict[str, Any]] = {
            "against_random": {"metrics": by_metric},
            "by_threshold": by_threshold("edges", scores[counted], is_edge[counted]),
            "worst_errors": as_records(row=rows, true=is_edge[rows], score=scores[rows]),
        }
        if (labels["kind"] == CANDIDATE).any():
            ranks = {name: _ranks(own, labels) for name, own in rivals.items()}
            details["among_candidates"] = {
                "edges": (edges := len(ranks["model"])),
                "candidates": round((labels["kind"] == CANDIDATE).sum() / edges),
                "metrics": {
                    "mrr": {name: float(np.mean(1 / each)) for name, each in ranks.items()},
                    f"hits@{RANKED_HITS}": {
                        name: float(np.mean(each <= RANKED_HITS)) for name, each in ranks.items()
                    },
                },
            }
        return details


def link_scores(expected: Floats, labels: np.ndarray) -> np.ndarray:
    """The logarithm of the odds of an edge, where the non-edges are all random."""
    # Where the probability rounds to 0 or 1 they tie, and are not ranked by the nearness alone.
    return (scipy.special.logit(expected[:, 0]) + labels["nearness"]).clip(-SUREST, SUREST)


def _ranks(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each ranked edge among its candidates, from 1. A tie counts half."""
    is_ranked = (labels["kind"] == EDGE) & (labels["ranking"] != NO_RANKING)
    own = np.empty(is_ranked.sum(), scores.dtype)
    own[labels["ranking"][is_ranked]] = scores[is_ranked]
    rankings, theirs = (each[labels["kind"] == CANDIDATE] for each in (labels["ranking"], scores))
    return 1 + np.bincount(rankings, (np.sign(theirs - own[rankings]) + 1) / 2, len(own))
