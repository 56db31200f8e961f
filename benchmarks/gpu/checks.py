"""The steps of `gpu.py`."""

import time
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from torch_geometric.io import read_planetoid_data

from benchmarks.peers.stock_pyg import first_weights, stock_training
from egnas.backends.cpu.kernels.adam import MEAN_DECAY
from egnas.core.devices import INTERPRETER, JOBS_PER_GPU
from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.job import Job
from egnas.core.memory import MemoryPlan
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.core.space import Space
from egnas.core.steps import together
from egnas.estimators import Trainer, prepare, profile_of
from egnas.estimators.network.gpu.backend import GpuBackend
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.plain import PlainBackend
from egnas.tasks import Classes

GENERATION, EPOCHS, REPEATED_EPOCHS = 20, 200, 20
# Rounding alone gives up to a tenth of this, in a bias whose gradient nearly cancels.
LARGEST_ERROR = 5e-3
# Nodes, edges, features, entries per node, classes, and training and validation nodes.
SIZES = {"Cora": (2708, 5278, 1433, 18, 7, 140, 500), "PubMed": (19717, 44324, 500, 50, 3, 60, 500)}
TINY = 24, 30, 20, 3, 3, 6, 9


def run(device, quick, data, at_once):
    """Give None, or what went wrong."""
    ours = INTERPRETER if device == "cpu" else device
    try:
        prepare(ours)
    except InputError as error:
        return f"{error} --quick" if device != "cpu" else str(error)
    if device.startswith("cuda:"):
        # The parity check launches kernels outside any job, and so on the current card.
        torch.cuda.set_device(device)
    card = "Triton's interpreter" if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{card}, PyTorch {torch.__version__}")
    space, random = Space.named("paper"), np.random.default_rng(0)
    if quick:
        space = space.with_choices({"heads": [1, 2], "units": [4, 8]})
    genomes = [space.sample(random) for _ in range(3 if quick else GENERATION)]
    epochs, at_once, faults = 2 if quick else EPOCHS, at_once or JOBS_PER_GPU, []
    for name, problem in problems(quick, data):
        plan = MemoryPlan(profile_of(problem), np.inf)
        jobs = [plan.sized(Job(at, genome, epochs)) for at, genome in enumerate(genomes)]
        short = [replace(job, epochs=min(epochs, REPEATED_EPOCHS)) for job in jobs]
        errors = [parity_error(problem, job, ours, device) for job in jobs]
        first, second = (generation(problem, short, ours, count) for count in (1, at_once))
        is_same = all(map(are_identical, first, second))
        verb = "agree" if is_same else "DIFFER"
        print(f"{name}: largest error {np.max(errors):.1e}; two runs {verb}")
        for genome, error in zip(genomes, errors, strict=True):
            faults += [f"{name}: no parity for {genome.to_dict()}"] * (not error < LARGEST_ERROR)
        faults += [f"{name}: not repeatable"] * (not is_same)
        print(f"{name}: {timings(problem, jobs, ours, device, at_once)}", flush=True)
    return "; ".join(faults) or None


def problems(quick, data):
    if quick:
        yield "a tiny graph", random_problem(*TINY)
        return
    for name, sizes in SIZES.items():
        if (folder := data / name / "raw").is_dir():
            yield name, planetoid_problem(folder, name)
        else:
            yield f"a random graph of {name}'s size, as {folder} is missing", random_problem(*sizes)


def planetoid_problem(folder, name):
    data = read_planetoid_data(str(folder), name)
    features = torch.nn.functional.normalize(data.x, p=1).numpy()
    parts = (np.flatnonzero(mask.numpy()) for mask in (data.train_mask, data.val_mask))
    return problem_of(features, data.edge_index.numpy(), data.y.numpy(), parts)


def random_problem(nodes, edges, features, entries, classes, train, validation):
    random = np.random.default_rng(0)
    matrix = sparse.random(nodes, features, entries / features, "csr", random_state=random)
    parts = np.arange(train), train + np.arange(validation)
    ends = random.integers(nodes, size=(2, edges))
    return problem_of(matrix / entries, ends, np.arange(nodes) % classes, parts)


def problem_of(features, ends, labels, parts):
    graph, task = Graph.from_edges(features, *ends), Classes(int(labels.max()) + 1)
    return Problem(graph, task, *(Labelled(nodes, labels[nodes]) for nodes in parts))


def parity_error(problem, job, ours, theirs):
    """Against the plain model: of the validation logits, and of each gradient in a noisy step."""
    job = replace(job, genome=replace(job.genome, weight_decay=0))
    weights = first_weights(job.genome, problem)
    plain = PlainBackend(problem.graph, theirs).learner(problem, job.genome, weights)
    fast = GpuBackend(problem.graph, ours).learner(problem, job, weights, seed=0)
    expected = torch.tensor(plain.validation_logits())
    errors = [(fast.validation_logits().cpu() - expected).norm() / expected.norm()]
    plain.step(Noise(0, 1), Schedule.at(1, job))
    fast.step()
    gradients = {name: each.grad for name, each in plain.network.named_parameters()}
    # Some gradients are zero but for rounding.
    floor = 1e-2 * max(each.norm() for each in gradients.values()) + 1e-12
    for name, gradient in gradients.items():
        found = fast.parameters.part(fast.parameters.means, name) / (1 - MEAN_DECAY)
        errors.append((found - gradient).norm() / (gradient.norm() + floor))
    return np.max([float(error) for error in errors])


def generation(problem, jobs, device, at_once):
    trainer = Trainer(problem, device)
    return together((trainer.steps(job, run_seed=0) for job in jobs), at_once)


def are_identical(first, second):
    def content(result, weights):
        return replace(result, seconds=0), [each.tobytes() for each in (weights or {}).values()]

    return content(*first) == content(*second)


def timings(problem, jobs, ours, theirs, at_once):
    """Both sides include each candidate's set-up, and neither the first use of its kernels."""

    def stock_seconds(job, epochs):
        began, training = time.perf_counter(), stock_training(job.genome, problem, theirs)
        for _ in range(epochs):
            training.epoch()
        return time.perf_counter() - began

    began = time.perf_counter()
    results = [result for result, _ in generation(problem, jobs, ours, at_once)]
    seconds = time.perf_counter() - began
    for job in jobs:
        stock_seconds(job, 1)
    # A candidate that diverged has fewer epochs, on both sides.
    stock = sum(stock_seconds(job, each.epochs) for job, each in zip(jobs, results, strict=True))
    return (
        f"{len(jobs)} candidates, {sum(each.epochs for each in results):,} epochs; "
        f"stock PyG {stock:.2f} s, egnas {seconds:.2f} s: {stock / seconds:.3g}× as fast"
    )
