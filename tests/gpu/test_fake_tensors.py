"""An epoch on tensors that have a device and a shape, but no values that could be read."""

import pytest
import torch
from engine_cases import (
    METRICS,
    OF_WHOLE_GRAPHS,
    awkward_problem,
    genome,
    layer,
    problem_for,
    random_weights,
)
from gpu_cases import EVERYTHING, SELF_TAUGHT, job
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from egnas.backends.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS
from egnas.backends.torch.kernels.launch import Kernel
from egnas.estimators.network.gpu.backend import GpuBackend
from egnas.tasks import TASKS

# Autograd takes fake tensors on `cuda` only if PyTorch was built for it.
DEVICE = "cuda:0" if torch.cuda.is_available() else "meta"
# On a GPU, these sum with atomics.
UNREPEATABLE = ("index_add", "index_put", "scatter_add", "scatter_reduce", "cumsum", "embedding")


class Launches(TorchDispatchMode):
    """Every call, with its plain arguments and its tensors' shapes."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.calls, self.devices = [], set()
        monkeypatch.setattr(
            Kernel, "__call__", lambda kernel, *given, **named: self._note(kernel, given, named)
        )

    def __torch_dispatch__(self, function, types, given=(), named=None):
        result = function(*given, **(named or {}))
        if function.namespace == "aten":
            self._note(str(function), given, named, result)
        return result

    def _note(self, name, *values):
        leaves = tree_leaves(values)
        self.devices |= {str(each.device) for each in leaves if isinstance(each, torch.Tensor)}
        self.calls.append((name, [getattr(each, "shape", each) for each in leaves]))


def check_epochs(monkeypatch, problem, trained):
    epochs = []
    with FakeTensorMode():
        weights = random_weights(trained.genome, outputs=problem.task.outputs)
        learner = GpuBackend(problem.graph, DEVICE).learner(problem, trained, weights, seed=0)
        for _ in range(2):
            with Launches(monkeypatch) as launches:
                learner.epoch()
            epochs.append(launches)
        with pytest.raises((RuntimeError, NotImplementedError)):
            learner.selector.progress()
    first, second = epochs
    assert first.devices == {DEVICE}
    assert first.calls == second.calls
    names = {name for name, _ in first.calls if isinstance(name, str)}
    assert not {name for name in names if any(part in name for part in UNREPEATABLE)}


@pytest.mark.parametrize("at", range(len(ACTIVATIONS)))
def test_the_papers_operators_mix_no_devices_and_read_nothing_back(monkeypatch, at):
    names = ([*table][at % len(table)] for table in (ATTENTIONS, AGGREGATIONS, ACTIVATIONS))
    both = layer(*names, dropout=0.2)
    check_epochs(monkeypatch, awkward_problem(sparse=at % 2), job(genome(both, both), patience=2))


@pytest.mark.parametrize("multi_label", [False, True])
def test_nor_do_the_wide_genes(monkeypatch, multi_label):
    problem = awkward_problem(weighted=True, multi_label=multi_label)
    check_epochs(monkeypatch, problem, job(EVERYTHING, rule="steady", warm_up=5, settled=2))


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        (name, metric)
        for name, metric in METRICS
        if name not in ("links", *OF_WHOLE_GRAPHS) and TASKS[name].metrics[metric].on_device
    ],
)
def test_nor_does_any_metric(monkeypatch, name, metric):
    check_epochs(monkeypatch, problem_for(name, metric), job(SELF_TAUGHT))
