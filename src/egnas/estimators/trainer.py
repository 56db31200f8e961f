"""Train one job with its estimator, and say how it went."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from egnas.core.calibration import fitted_scale
from egnas.core.errors import UnavailableError
from egnas.core.graph import Floats
from egnas.core.job import BLEND, HELD_OUT, UNAVAILABLE, Job, Result, Weights, for_more_labels
from egnas.core.problem import Problem
from egnas.core.steps import Steps, finished
from egnas.estimators.catalogue import estimator_of, held_out_logits
from egnas.estimators.network.epochs import Fitted

BLEND_SHARES = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0)
# A table's refit starts afresh, with at most so many seeds. A network's goes on from each fold.
REFITS = {"trees": 1, "perceptron": 2}


class Trainer:
    """Fits any candidate on a problem's training nodes, and scores it on the held-out ones."""

    def __init__(self, problem: Problem, device: str = "cpu") -> None:
        self.problem = problem
        self._fitter = cache(lambda make: make(problem.graph, device))

    def train(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        deadline: float | None = None,
    ) -> tuple[Result, Weights | None]:
        """No epoch starts that would end after `deadline`, on the clock of `time.monotonic`."""
        return finished(self.steps(job, run_seed, donors, deadline))

    def steps(
        self,
        job: Job,
        run_seed: int,
        donors: Mapping[int, Weights] | None = None,
        deadline: float | None = None,
    ) -> Steps[tuple[Result, Weights | None]]:
        """`train`, in steps that can take turns with those of other jobs."""
        make, problem = estimator_of(job.genome).fitter, job.problem or self.problem
        fitter = make(problem.graph, "cpu") if job.problem else self._fitter(make)
        try:
            fitter.warm_up(job.genome)
        except UnavailableError as error:
            return Result(job.id, "failed", error=f"{UNAVAILABLE}: {error}"), None
        started, donors = time.perf_counter(), donors or {}
        if job.refit:
            fits = min(self.problem.folds, REFITS.get(job.genome.estimator, self.problem.folds))
            growth, problem = (
                problem.label_growth(job.refit),
                problem.with_all_labels(job.refit, fits),
            )
            donors = {at: for_more_labels(each, growth) for at, each in donors.items()}
        try:
            fitted = yield from fitter.fit(problem, job, job.seed(run_seed), donors, deadline)
        except MemoryError as error:
            return Result.too_large(
                job, self._parameters(job), str(error) or "memory ran out"
            ), None
        result, weights = self._result(job, fitted), fitted.weights
        if weights is not None and job.rule != "paper":
            logits = fitted.logits
            if logits is None:
                logits = held_out_logits(job.genome, weights, problem)
            logits = logits[problem.stored_rows]
            share, loss, blend = self._blended(
                logits, None if job.blend is None else donors[job.blend]
            )
            result = replace(result, blend_share=share, blend_loss=loss)
            weights = {**weights, HELD_OUT: logits, BLEND: blend}
        return replace(result, seconds=time.perf_counter() - started), weights

    def _result(self, job: Job, fitted: Fitted) -> Result:
        task, best = self.problem.task, fitted.best
        parameters = fitted.parameters or self._parameters(
            replace(job, genome=fitted.chosen or job.genome)
        )
        result = Result(
            job.id,
            fitted.status,
            epochs=fitted.epochs,
            best_epoch=best.epoch,
            parameters=parameters,
            chosen=fitted.chosen,
        )
        if fitted.status == "failed":
            return replace(
                result, error=f"diverged: the outputs overflowed at epoch {fitted.epochs}"
            )
        fitness = best.fitness if task.metrics[task.metric].is_error else None
        score = self.problem.score_of(best.fitness)
        return replace(result, score=score, fitness=fitness, loss=best.loss, merit=best.merit)

    def _parameters(self, job: Job) -> int:
        problem, count = self.problem, estimator_of(job.genome).parameters
        return problem.folds * count(
            job.genome, problem.graph.seen_by(job.genome).width, problem.task.outputs
        )

    def _blended(self, logits: Floats, holder: Weights | None) -> tuple[float, float, Floats]:
        """One step of a greedy ensemble: the best share for `logits`, the loss and the blend."""
        problem, task = self.problem, self.problem.task.on_kernels()
        labels = problem.held_out.labels[problem.stored_rows]
        share, blend = 1.0, logits * np.float32(fitted_scale(task, labels, logits))
        if holder:
            earlier, step = holder[BLEND], blend - holder[BLEND]
            mixes = {each: (earlier + each * step).astype(np.float32) for each in BLEND_SHARES}
            share = min(mixes, key=lambda each: task.loss(mixes[each], labels))
            blend = mixes[share]
        return share, task.loss(blend, labels) / problem.blind_loss(), blend
