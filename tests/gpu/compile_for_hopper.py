"""Compile what real trainings would launch, for sm_90, with no GPU. It prints JSON."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

from engine_cases import awkward_problem, genome, layer, random_weights
from triton.backends.compiler import GPUTarget
from triton.runtime import driver

from egnas.backends.torch.kernels.launch import Kernel
from egnas.core.job import Job
from egnas.estimators.network.gpu.backend import GpuBackend

compiled = {}


def only_compile(kernel, grid, *arguments, **constants):
    binary = kernel.jitted.warmup(*arguments, grid=grid, **constants)
    compiled[binary.hash] = {
        "name": binary.name,
        "count_type": binary.src.signature.get("count"),
        "tile": str(constants),
        "cubin_bytes": len(binary.asm["cubin"]),
        "shared_bytes": binary.metadata.shared,
        "loads_vectors": "ld.global.v4" in binary.asm["ptx"],
        "has_atomics": bool(re.search(r"\b(atom|red)\.", binary.asm["ptx"])),
    }


if __name__ == "__main__":
    Kernel.__call__ = only_compile
    driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
        )
    )
    problem = awkward_problem()
    backend = GpuBackend(problem.graph, "cpu")
    for at, units in enumerate((16, 5, 64, 256, 1024, 4096)):
        first = layer(("gat", "cos")[at % 2], "max", heads=1 + at, units=units, dropout=0.2)
        candidate = genome(first, replace(layer("gcn"), hops=at % 2), weight_decay=at)
        job = Job(0, candidate, 2, warm_up=at, rule=("paper", "steady")[at % 2])
        backend.learner(problem, job, random_weights(candidate), 2**32 - 1 - at).epoch()
    print(json.dumps([*compiled.values()]))
