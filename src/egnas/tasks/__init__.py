"""What there is to predict. `egnas.core.task.Task` says what each task owns."""

from egnas.core.task import Task
from egnas.tasks.classes import Classes
from egnas.tasks.numbers import Numbers
from egnas.tasks.several_labels import SeveralLabels

TASKS: dict[str, type[Task]] = {each.name: each for each in (Classes, SeveralLabels, Numbers)}
METRICS = {name: metric for task in TASKS.values() for name, metric in task.metrics.items()}

__all__ = ["METRICS", "TASKS", "Classes", "Numbers", "SeveralLabels"]
