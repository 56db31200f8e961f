"""What an explanation holds, whatever its example is."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.data.cells import quoted
from egnas.data.raw import Keys
from egnas.data.summary import listed
from egnas.model.predictions import CAUSE_COLUMNS, keyed_table

# An explanation names so many causes, and its drawing has about so many nodes.
CAUSES, DRAWN = 10, 40


class Cause(NamedTuple):
    kind: str
    name: str
    value: str = ""
    # What takes the value's place. Empty: it is removed.
    instead: str = ""
    # Where it is a node of the drawing, its key there.
    node: int | None = None


class Drawing(NamedTuple):
    # By any key: the `name`, and perhaps a `text`, `is_example`, `x` and `y`.
    nodes: dict[int, dict[str, Any]]
    edges: list[tuple[int, int]]


class Case(NamedTuple):
    causes: list[Cause]
    # The example's own, then a row for each cause, with that one changed.
    logits: Floats
    drawing: Drawing


class Question(NamedTuple):
    """Which of a model's answers is explained."""

    task: Task
    classes: list[Any]
    # A column of the predictions. None: the predicted class's, or the first.
    about: str | None
    is_score: bool = False

    def answers(self, logits: Floats) -> tuple[str, str, np.ndarray]:
        """The first row's prediction, the answer's name, and its value in each row."""
        if self.is_score:
            columns = {"score": logits[:, 0]}
        else:
            # In 32 bits, probabilities near 1 would not differ.
            columns = self.task.columns(self.task.expected(logits.astype(float)), self.classes)
        has_classes = self.task.has_classes and not self.is_score
        said = columns.pop("prediction")[0] if has_classes else ""
        about = self.about or next(iter(columns))
        if has_classes and not self.about:
            likeliest = max(columns, key=lambda name: columns[name][0])
            about = f"p_{said}" if self.task.is_exclusive else likeliest
        if about not in columns:
            choices = listed([*map(quoted, columns)])
            raise InputError(f"the model has no answer {quoted(about)}; --about takes {choices}")
        return str(said), about, columns[about]


def typical(effects: np.ndarray) -> int:
    """Of one column's swaps, the mildest that has at least their mean effect."""
    along = effects * np.copysign(1, effects.mean())
    return int(np.where(along >= min(along.mean(), along.max()), along, np.inf).argmin())


def explanation(case: Case, question: Question, title: str) -> dict[str, Any]:
    """As the page takes it."""
    prediction, about, answers = question.answers(case.logits)
    effects = (answers[0] - answers[1:]).tolist()
    ranked = sorted(zip(case.causes, effects, strict=True), key=lambda each: -abs(each[1]))
    of_nodes = {cause.node: effect for cause, effect in ranked}
    nodes, places = case.drawing.nodes, {key: at for at, key in enumerate(case.drawing.nodes)}
    return {
        "title": title,
        "prediction": prediction,
        "about": about,
        "answer": float(answers[0]),
        "causes": [
            dict(zip(CAUSE_COLUMNS, (*cause[:4], effect), strict=False))
            for cause, effect in ranked[:CAUSES]
        ],
        "nodes": [
            {"text": "", "is_example": False, "effect": of_nodes.get(key), **nodes[key]}
            for key in nodes
        ],
        "edges": [[places[a], places[b]] for a, b in case.drawing.edges if a != b],
    }


def as_table(keys: Keys, explanations: list[dict[str, Any]]) -> pd.DataFrame:
    """A row per cause."""
    own = ({**e, **cause} for e in explanations for cause in e["causes"])
    causes = pd.DataFrame(own, columns=[*CAUSE_COLUMNS])
    rows = np.arange(len(explanations)).repeat([len(each["causes"]) for each in explanations])
    return pd.concat([keyed_table(keys.take(rows), {}), causes], axis=1)


def titles(keys: Keys) -> list[str]:
    parts = [(keys.ids, ""), (keys.targets, " – "), (keys.smiles, ": "), (keys.times, " at ")]
    given = [[f"{mark}{each}" for each in own] for own, mark in parts if own is not None]
    return [*map("".join, zip(*given, strict=True))]
