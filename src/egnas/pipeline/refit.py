"""Teaching the chosen members the validation and test labels too. Nothing here chooses anything."""

import time
from collections import deque
from dataclasses import replace

from egnas.core.job import Job, for_more_labels
from egnas.core.pooled_genome import PooledNetwork
from egnas.core.problem import Labelled
from egnas.data import Dataset
from egnas.data.links.loading import dealt_anew
from egnas.estimators.trainer import REFITS
from egnas.executors.machine import default_threads
from egnas.model.ensemble import Member
from egnas.pipeline.budget import GRACE_SECONDS, Budget
from egnas.pipeline.dispatcher import Dispatcher
from egnas.pipeline.finalists import Choice, Delivered
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.loop import POLL_SECONDS
from egnas.pipeline.settings import Settings
from egnas.store.weights import WeightStore
from egnas.strategies.base import Trial
from egnas.tasks.links import CANDIDATE

# A refit's id is its trial's plus this.
FIRST_ID = 10**9
# More rows take more rounds.
TABLE_EPOCHS = 1.2
# A network goes on from its weights, gently, as no validation node is left to stop it.
NETWORK_EPOCHS, NETWORK_RATE, FEWEST_EPOCHS = 0.5, 0.5, 20
FEWEST_POOLED_EPOCHS = 5
# Training on a deal of the edges takes about ten times as long as making it.
DEALING_SHARE = 0.05


def learnable_holdout(dataset: Dataset) -> Labelled:
    """Without those of a class that the model has no output for, and the pairs that only rank."""
    holdout = dataset.holdout
    if dataset.encoding.pairing:
        return holdout.part(holdout.labels["kind"] != CANDIDATE)
    return holdout.part(holdout.labels >= 0) if dataset.problem.task.is_exclusive else holdout


def refitted(
    choice: Choice,
    dataset: Dataset,
    dispatcher: Dispatcher,
    store: WeightStore,
    limits: ModelLimits,
    budget: Budget,
    settings: Settings,
) -> list[Delivered]:
    """The members as they are delivered. One that the time did not allow keeps its fits."""
    problem, more = dataset.problem, learnable_holdout(dataset)
    growth = problem.label_growth(more)
    members = {
        each.trial.id: Delivered.of(each)._replace(
            member=Member(each.member.genome, for_more_labels(each.member.weights, growth))
        )
        for each in choice.members
    }
    # The first ensemble's go first, the heaviest first.
    order = sorted(range(len(members)), key=lambda at: [-e.weights[at] for e in choice.ensembles])
    now, due = time.monotonic(), dispatcher.deadline
    due = due and now + DEALING_SHARE * (due - now)
    anew = dealt_anew(dataset, settings.seed, default_threads(settings.workers), due)
    more = more.part(slice(0)) if anew else more
    trials = [choice.members[at].trial for at in order]
    jobs = [replace(_job(trial, more), problem=anew) for trial in trials]
    if dataset.encoding.pooling and dispatcher.deadline:
        seconds = dispatcher.executor.workers * (dispatcher.deadline - time.monotonic())
        jobs = _shortened(jobs, trials, seconds / growth, problem.folds)
    for trial in _in_time(jobs, dispatcher, budget):
        old = members[trial.id - FIRST_ID]
        # Half of a table's rounds are no model, but a network that stops early only moves less.
        is_whole = trial.result.status == "ok" or (trial.job.genome.layers and not trial.failed)
        size = sum(each.parameters for each in members.values()) - old.parameters
        if is_whole and limits.hold(size + trial.result.parameters, 0):
            member = Member(old.member.genome, store.load(trial.id))
            members[old.trial] = Delivered(old.trial, member, trial.result.parameters, True)
        store.delete([trial.id])
    return [*members.values()]


def _shortened(jobs: list[Job], trials: list[Trial], seconds: float, folds: int) -> list[Job]:
    """Networks share what the tables leave of the time, as a few epochs give most of the gain."""
    needs = {False: 0.0, True: 0.0}
    for job, trial in zip(jobs, trials, strict=True):
        fits = min(REFITS.get(job.genome.estimator, folds), folds) / folds
        needs[bool(job.genome.layers)] += (
            fits * job.epochs * trial.result.seconds / trial.result.epochs
        )
    # The workers do not all end at once.
    share = min(max(0.85 * seconds - needs[False], seconds / 2) / (needs[True] or 1), 1)
    return [
        replace(job, epochs=epochs, settled=epochs) if job.genome.layers else job
        for job in jobs
        for epochs in [max(round(share * job.epochs), 1)]
    ]


def _job(trial: Trial, more: Labelled) -> Job:
    genome, epochs = trial.job.genome, trial.result.best_epoch
    if not genome.layers:
        epochs = round(TABLE_EPOCHS * epochs)
        return Job(FIRST_ID + trial.id, genome, epochs, settled=epochs, refit=more)
    fewest = FEWEST_POOLED_EPOCHS if isinstance(genome, PooledNetwork) else FEWEST_EPOCHS
    epochs = max(round(NETWORK_EPOCHS * epochs), min(fewest, trial.result.epochs))
    return Job(
        FIRST_ID + trial.id,
        replace(genome, learning_rate=NETWORK_RATE * genome.learning_rate),
        epochs,
        donors=(trial.id,) * len(genome.layers),
        warm_up=min(epochs // 2, 10),
        # The choice among the last epochs passes over a spike of the loss.
        settled=epochs - epochs // 4,
        refit=more,
    )


def _in_time(jobs: list[Job], dispatcher: Dispatcher, budget: Budget) -> list[Trial]:
    """The dispatcher may still hold jobs of the search that were given up."""
    waiting, awaited, ended = deque(jobs), set[int](), []
    due = dispatcher.deadline

    def is_late(grace: float) -> bool:
        return budget.interrupted or (due is not None and time.monotonic() >= due + grace)

    while (waiting or awaited) and not is_late(GRACE_SECONDS * bool(awaited)):
        if waiting and not dispatcher.is_full and not is_late(0):
            awaited.add(waiting[0].id)
            dispatcher.add(waiting.popleft())
        elif (trial := dispatcher.next_trial(POLL_SECONDS)) and trial.id in awaited:
            awaited.remove(trial.id)
            ended.append(trial)
    return ended
