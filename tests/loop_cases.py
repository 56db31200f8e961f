"""The search loop on a fake executor, whose jobs end in an order that the test chooses."""

import math
import random
from collections import Counter
from concurrent.futures import Future
from itertools import islice
from types import SimpleNamespace
from unittest.mock import patch

from search_cases import PROFILE, arbitrary_fitness, result_of, settings_for, without_clock

from egnas.core.memory import MemoryPlan
from egnas.executors.base import WorkerLostError
from egnas.pipeline.agenda import Agenda
from egnas.pipeline.budget import Budget
from egnas.pipeline.dispatcher import Dispatcher
from egnas.pipeline.leaderboard import Leaderboard
from egnas.pipeline.loop import Coordinator
from egnas.store.folder import RunFolder
from egnas.strategies.catalogue import STRATEGIES


class FakeExecutor:
    def __init__(self, store, workers, memory, choose, fitness, losses):
        self.store, self.workers, self.memory = store, workers, memory
        self.choose, self.fitness, self.losses = choose, fitness, Counter(losses)
        self.started, self.running, self.busy, self.together = [], {}, [], []
        self.most_stored = 0

    @property
    def stored(self):
        return self.store.job_ids()

    def submit(self, job, deadline):
        future = Future()
        self.started.append(job)
        self.running[future] = job
        return future

    def wait(self, futures, timeout, return_when):
        if done := {future for future in futures if future.done()}:
            return SimpleNamespace(done=done)
        self.busy.append(len(futures))
        self.together.append([job.id for job in self.running.values()])
        future = self.choose(list(futures))
        if future is None:
            assert timeout is not None, "it would wait for ever"
            return SimpleNamespace(done=set())
        self._end(self.running.pop(future), future)
        return SimpleNamespace(done={future})

    def forget(self, job_ids):
        self.store.delete(job_ids)

    def _end(self, job, future):
        stored = self.stored
        assert job.donor_ids <= stored
        if self.losses[job.id]:
            self.losses[job.id] -= 1
            future.set_exception(WorkerLostError("it vanished"))
            return
        future.set_result(result_of(job, self.fitness(job)))
        if future.result().has_weights:
            self.store.save(job.id, {})
        self.most_stored = max(self.most_stored, len(stored) + 1)


def cost(job):
    return job.epochs * sum(layer.units for layer in job.genome.layers[:1])


def fake_search(
    path,
    name="egnas",
    workers=3,
    budget=None,
    choose=None,
    fitness=arbitrary_fitness,
    losses=(),
    room=math.inf,
    crash_after=None,
    **settings,
):
    """It goes on from whatever journal lies in `path`."""
    folder, settings = RunFolder(path), settings_for(name, **settings)
    folder.journal.path.touch()
    folder.weights.folder.mkdir(exist_ok=True)
    choose, budget = choose or random.Random(0).choice, budget or Budget(trials=140)
    executor = FakeExecutor(folder.weights, workers, room, choose, fitness, losses)
    agenda = Agenda(STRATEGIES[name].build(settings, PROFILE), cost, budget.seconds is not None)
    dispatcher, leaderboard = (
        Dispatcher(executor, MemoryPlan(PROFILE, settings.memory_cap)),
        Leaderboard(),
    )
    coordinator = Coordinator(agenda, dispatcher, folder, budget, leaderboard)
    with patch("egnas.pipeline.dispatcher.wait", executor.wait), patch("os.fsync"):
        folder.journal.tidy()
        coordinator.replay(folder.journal.entries(), print)
        trials = list(islice(coordinator.run(), crash_after))
    return SimpleNamespace(
        trials=trials,
        finalists=[trial.id for trial in leaderboard.finalists],
        executor=executor,
        records=without_clock(folder.journal.records()),
    )
