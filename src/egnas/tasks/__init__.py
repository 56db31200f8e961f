"""What there is to predict. `egnas.core.task.Task` says what each task owns."""

from collections import ChainMap

from egnas.core.task import Metric, Task
from egnas.tasks.classes import Classes
from egnas.tasks.label_columns import NumberColumns, YesOrNoColumns
from egnas.tasks.links import Links
from egnas.tasks.numbers import Numbers
from egnas.tasks.several_labels import SeveralLabels

_KINDS = Classes, SeveralLabels, YesOrNoColumns, Numbers, NumberColumns, Links
TASKS: dict[str, type[Task]] = {each.name: each for each in _KINDS}
METRICS = ChainMap[str, Metric](*(task.metrics for task in TASKS.values()))  # type: ignore[arg-type]

__all__ = ["METRICS", "TASKS", "Classes", "Links", "Numbers", "SeveralLabels"]
