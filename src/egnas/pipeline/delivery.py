"""After the search: choose the model, refit it, and write the run's files."""

import math
import time
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from egnas import report
from egnas.backends.cpu.kernels.ahead import are_compiled
from egnas.core.collector import uncollected
from egnas.core.graph import Floats, stored_by_density
from egnas.core.job import Job
from egnas.core.memory import CACHED_GRAPH_BYTES, MemoryPlan
from egnas.core.problem import Problem
from egnas.core.profile import Profile
from egnas.data import Dataset
from egnas.estimators import Trainer, warm_up
from egnas.estimators.known_labels import PASSES, KnownLabels
from egnas.model import baselines, links
from egnas.model import file as model_file
from egnas.model import predictions as prediction_file
from egnas.model.importance import importance
from egnas.model.model import Model
from egnas.model.predictions import prediction_table, write_table
from egnas.pipeline.budget import Budget
from egnas.pipeline.dispatcher import Dispatcher
from egnas.pipeline.finalists import Delivered, Finalist, choose_ensembles
from egnas.pipeline.leaderboard import FINALISTS, Leaderboard
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.refit import learnable_holdout, refitted
from egnas.pipeline.run import Run
from egnas.pipeline.settings import Settings
from egnas.pipeline.summary import Outcome, summary_of
from egnas.report.page import environment
from egnas.store.files import check_replaceable
from egnas.store.folder import MODEL, PREDICTIONS, REPORT, SUMMARY, RunFolder

# The shares of a time limit that running the finalists and the no-graph baseline may take.
FINALISTS_SHARE, BASELINE_SHARE = 0.06, 0.05
# Importance takes this share, or in a short search a second, but at most twice the share.
IMPORTANCE_SHARE = 0.04
# Without a time limit, the lesser of these.
UNTIMED_IMPORTANCE_SECONDS, PASSES_PER_TRIAL = 5, 12


def check_writable(folder: RunFolder) -> None:
    """A resumed run replaces its results, unless a user has since put files in their place."""
    model_file.check_writable(folder.path / MODEL)
    prediction_file.check_writable(folder.path / PREDICTIONS)
    report.check_writable(folder.path / REPORT)
    check_replaceable(
        folder.path / SUMMARY, lambda _: "best_trial" in folder.read(SUMMARY), "a summary"
    )


def get_ready(problem: Problem) -> None:
    """Import and compile what every delivery needs."""
    warm_up(baselines.PERCEPTRON)
    if not are_compiled() and problem.graph.nbytes <= CACHED_GRAPH_BYTES:
        # One epoch compiles the baseline's kernels, while the workers compile theirs.
        Trainer(problem).train(Job(0, baselines.PERCEPTRON, 1), 0)
    with uncollected():
        import_module("scipy.optimize")
    for name in environment().list_templates(["html"]):
        environment().get_template(name)


def closing_seconds(profile: Profile, finalists: int, budget: Budget) -> float:
    """Running the finalists and writing the predictions both grow with the graph."""
    nodes, edges = profile.whole
    values = nodes * (profile.entries or profile.features / 4)
    one = (edges + values + 10 * nodes) * 5e-8 * profile.folds
    running = max(min(finalists * one, FINALISTS_SHARE * (budget.seconds or 0)), one)
    baseline = (
        0 if profile.pooled else baselines.EPOCHS * profile.epoch_seconds(baselines.PERCEPTRON)
    )
    reporting = min(baseline, _baseline_seconds(budget)) + min(
        _importance_seconds(budget), 30 * one
    )
    return running + _writing_seconds(profile) + reporting


class Delivery:
    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        profile: Profile,
        leaderboard: Leaderboard,
        limits: ModelLimits,
        folder: RunFolder,
        budget: Budget,
        refits: bool,
    ) -> None:
        """It chooses the members. If it `refits`, call `refit` before `write`."""
        self._settings, self._dataset, self._profile = settings, dataset, profile
        self._leaderboard, self._limits, self._folder = leaderboard, limits, folder
        self._budget, self._refits, problem = budget, refits, dataset.problem
        self._learnt = problem.train
        nodes: Any = np.s_[:]
        if refits:
            labelled = np.flatnonzero(dataset.split != "unlabelled")
            nodes = dataset.holdout.nodes if problem.folds > 1 else labelled
        self._finalists = [
            Finalist(trial, problem, limits, folder.weights, nodes)
            for trial in leaderboard.finalists
        ]
        # For running the members once. Before and after a refit, they run twice.
        self._seconds = self._seconds_left()
        if refits and budget.seconds:
            spare = (self._seconds - budget.refit_share * budget.seconds) / 2
            self._seconds = max(spare, FINALISTS_SHARE * budget.seconds)
        with threadpool_limits(1, "blas"):
            self._choice = choose_ensembles(self._finalists, settings, self._can_run)
        self._members = [*map(Delivered.of, self._choice.members)]

    def refit(self, dispatcher: Dispatcher) -> None:
        dataset, store = self._dataset, self._folder.weights
        after = self._seconds_to_run(self._choice.members) + _writing_seconds(self._profile)
        dispatcher.deadline = self._budget.refit_deadline(after)
        self._members = refitted(
            self._choice, dataset, dispatcher, store, self._limits, self._budget, self._settings
        )
        self._learnt = dataset.problem.with_all_labels(learnable_holdout(dataset), 1).train

    def write(self) -> Run:
        dataset, folder, (chosen, ensembles) = self._dataset, self._folder, self._choice
        problem, members = dataset.problem, [each.member for each in self._members]
        share = len(self._learnt.nodes) / problem.graph.nodes
        model = Model(
            members,
            ensembles,
            problem.task,
            dataset.classes,
            dataset.encoding,
            share,
            refit=self._refits,
        )
        model.save(folder.path / MODEL)
        expected = ensembles[0].expected(problem.task, lambda at: chosen[at].logits)
        if self._refits:
            expected = np.where(
                dataset.split[:, None] == "unlabelled", self._refit_answers(), expected
            )
        task = ensembles[0].deciding(problem.task)
        predictions = (
            links.examples_table(dataset, expected)
            if dataset.encoding.pairing
            else prediction_table(dataset.keys, expected, task, dataset.classes, dataset.split)
        )
        no_graph = _no_graph_baseline(
            dataset, self._profile, self._settings.seed, _baseline_seconds(self._budget)
        )
        write_table([predictions], folder.path / PREDICTIONS)
        top_five = self._top_five()
        outcome = Outcome(
            self._choice, self._members, top_five, expected, no_graph, self._importance()
        )
        folder.write(
            SUMMARY, summary_of(outcome, self._settings, dataset, self._leaderboard, self._budget)
        )
        report.write_report(folder.path)
        return Run.finished(folder, model, predictions)

    def _importance(self) -> list[dict[str, Any]]:
        """Without a time limit the passes are counted, so that the result does not vary."""
        (chosen, (ensemble, *_)), profile, budget = self._choice, self._profile, self._budget
        if budget.interrupted:
            return []
        used = [each for each, weight in zip(chosen, ensemble.weights, strict=True) if weight]
        one = self._seconds_to_run(used) / profile.folds + 2e-5 * profile.pairs
        passes = min(
            int(UNTIMED_IMPORTANCE_SECONDS / one), PASSES_PER_TRIAL * self._leaderboard.trials
        )
        seconds = budget.seconds and _importance_seconds(budget)
        with threadpool_limits(1, "blas"):
            return importance(self._dataset, [e.member for e in chosen], ensemble, passes, seconds)

    def _refit_answers(self) -> Floats:
        """The members of the fallbacks run too, to be timed."""
        problem = self._dataset.problem
        known = KnownLabels.of(problem.graph, problem.task, self._learnt)
        logits = [self._limits.run(each.trial, each.member, known) for each in self._members]
        return self._choice.ensembles[0].expected(problem.task, logits.__getitem__)

    def _top_five(self) -> dict[Finalist, Floats]:
        """As many as the time allows, with their logits."""
        best, members = self._finalists[:FINALISTS], self._choice.members
        return {each: each.logits for each in best if each in members or self._seconds_left() > 0}

    def _seconds_left(self) -> float:
        return self._budget.seconds_to_deliver() - _writing_seconds(self._profile)

    def _can_run(self, members: list[Finalist]) -> bool:
        profile = self._profile
        values = sum(
            e.trial.result.parameters + profile.whole.nodes * profile.outputs for e in members
        )
        room = MemoryPlan(profile, self._settings.memory_cap).spare
        return self._seconds_to_run(members) <= self._seconds and 4 * values <= room

    def _seconds_to_run(self, members: list[Finalist]) -> float:
        genomes = [each.trial.job.genome for each in members]
        passes = (1 + PASSES * (each.label_input and bool(each.layers)) for each in genomes)
        return float(np.dot([*map(self._profile.inference_seconds, genomes)], [*passes]))


def _writing_seconds(profile: Profile) -> float:
    return profile.whole.nodes * (profile.outputs + 3) * 1e-6


def _importance_seconds(budget: Budget) -> float:
    share = IMPORTANCE_SHARE * (budget.seconds or 0)
    return max(share, min(2 * share, 1))


def _baseline_seconds(budget: Budget) -> float:
    share = BASELINE_SHARE * (budget.seconds or math.inf)
    return min(share, budget.seconds_to_deliver() / 2)


def _no_graph_baseline(
    dataset: Dataset, profile: Profile, seed: int, seconds: float
) -> Floats | None:
    needed = baselines.FEWEST_EPOCHS * profile.epoch_seconds(baselines.PERCEPTRON)
    problem, encoding = dataset.problem, dataset.encoding
    if (
        not (encoding.columns or encoding.matrix)
        or encoding.pairing
        or encoding.pooling
        or needed > seconds
    ):
        return None
    if encoding.relations:
        own = problem.graph.features[:, : encoding.width - encoding.relations.width]
        problem = replace(problem, graph=replace(problem.graph, features=stored_by_density(own)))
    return baselines.without_graph(problem, seed, time.monotonic() + seconds)
