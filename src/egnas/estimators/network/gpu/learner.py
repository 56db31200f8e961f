"""One network in training on a device."""

import torch
from torch import Tensor

from egnas.backends.torch.clock import Clock
from egnas.backends.torch.gpu_ops import dropout_rates
from egnas.backends.torch.inputs import ReceptiveField
from egnas.backends.torch.parameters import Parameters
from egnas.backends.torch.pieces import uploaded
from egnas.core.job import Job, Weights
from egnas.core.problem import Problem
from egnas.estimators.network.fields import rows_of
from egnas.estimators.network.gpu.objective import GpuObjective
from egnas.estimators.network.gpu.selection import EpochSelector
from egnas.estimators.network.objective import SCORED_SHARE, label_columns
from egnas.nn.gpu_network import GpuNetwork


class GpuLearner:
    def __init__(
        self,
        problem: Problem,
        job: Job,
        weights: Weights,
        seed: int,
        train: ReceptiveField,
        validation: ReceptiveField,
        device: str,
    ) -> None:
        genome = job.genome
        self._genome, self._train, self._validation = genome, train, validation
        self.parameters, self.selector = (
            Parameters(weights, device),
            EpochSelector(problem, job, device),
        )
        self._network = GpuNetwork(genome, self.parameters.tensors)
        self._clock = Clock(job, seed, {**dropout_rates(genome), "labels": SCORED_SHARE}, device)
        self._objective = GpuObjective(problem, job, self._clock, device)
        self._known = None
        if genome.label_input:
            known = label_columns(problem.graph.nodes, problem.task, problem.train)
            self._known = uploaded(known[validation.node_ids], device)
        if genome.consistency:
            rows = rows_of(problem.validation.nodes, validation.node_ids, problem.graph)
            self._validation_rows = uploaded(rows, device)

    def epoch(self) -> None:
        """The same launches on the same memory every time, and no read by the host."""
        self.step()
        self.selector.observe(self.validation_logits(), self._clock.epoch)
        self.parameters.keep_if(self.selector.is_best)

    def kept(self) -> Weights:
        return self.parameters.kept()

    @torch.enable_grad()
    def step(self) -> None:
        clock, objective, field = self._clock, self._objective, self._train
        clock.tick()
        scored = objective.scored()
        shown = objective.shown_labels(scored, len(field.node_ids))
        logits = self._network.forward(field, shown, clock.masks)
        gradient = objective.gradient(logits.detach(), scored)
        self.parameters.descend(logits, gradient, clock.adam_step, self._genome.weight_decay)

    @torch.no_grad()
    def validation_logits(self) -> Tensor:
        logits = self._network.forward(self._validation, self._known)
        if not self._genome.consistency:
            return logits
        self._objective.observe_clean(logits)
        return logits.index_select(0, self._validation_rows)
