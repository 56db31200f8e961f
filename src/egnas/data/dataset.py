"""A problem and a separate holdout, so that a search cannot see test labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from egnas.core.errors import InputError
from egnas.core.pairs import KnownEdges
from egnas.core.problem import Labelled, Problem
from egnas.data.encoding import Encoding
from egnas.data.raw import Keys, RawMembers
from egnas.data.relations.database import Database
from egnas.data.relations.fitting import fit_relations
from egnas.data.relations.preparation import Search
from egnas.data.summary import Summary


@dataclass(frozen=True)
class Dataset:
    problem: Problem
    holdout: Labelled
    # Per node, the user's id and "train", "validation", "test" or "unlabelled".
    ids: np.ndarray
    split: np.ndarray
    classes: list[Any]
    encoding: Encoding
    summary: Summary
    # Whether egnas drew every part, and whether it drew the validation nodes.
    drew_split: bool
    drew_validation: bool
    # Whether a drawn part is a period or whole groups, which random folds would mix.
    is_ordered: bool
    keys: Keys
    # Until the search for aggregates has run, what it needs.
    pending: Search | None = None
    # For links: the test edges with the others, if a refit should deal them all anew.
    all_edges: KnownEdges | None = None
    # What importance changes: the tables around the examples, and the nodes of whole graphs.
    database: Database | None = None
    members: RawMembers | None = None

    def with_aggregates(self, seed: int, deadline: float | None, threads: int) -> tuple[Self, int]:
        """With the features that are found in other tables, and how many were tried."""
        assert self.pending
        (raw, database, *_), graph, encoding = self.pending, self.problem.graph, self.encoding
        relations, tried = fit_relations(self.pending, self.problem, seed, deadline, threads)
        if not (relations.features or encoding.relations):
            plain = encoding.model_copy(update={"layout": encoding.layout.without_tables()})
            return replace(self, encoding=plain, pending=None), tried
        if encoding.structure:
            graph = replace(graph, features=np.zeros((graph.nodes, 0), "f4"), is_featureless=False)
        encoding = encoding.model_copy(update={"relations": relations, "structure": None})
        if not encoding.width:
            raise InputError(f"{raw.name}: no column and no row of another table to learn from")
        problem = replace(self.problem, graph=relations.added_to(graph, raw, database))
        summary = replace(self.summary, features=encoding.width, aggregates=aggregates_of(encoding))
        return replace(
            self, problem=problem, encoding=encoding, summary=summary, pending=None
        ), tried


def aggregates_of(encoding: Encoding) -> list[dict[str, Any]]:
    features = encoding.relations.features if encoding.relations else ()
    return [{"words": each.words, "share": round(each.share, 4)} for each in features]
