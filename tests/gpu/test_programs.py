"""What runs in processes of its own: the compiler, the benchmark and whole searches."""

import json
import os
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import pytest
from search_cases import journal, tables, without_clock

import egnas
from egnas.backends.torch import kernels as gpu
from egnas.backends.torch.kernels.launch import Kernel

ROOT = Path(__file__).parents[2]
# What egnas needs besides the benchmark's six packages and what those bring along.
ABSENT = "clevercsv loky optuna pandas platformdirs pyarrow pydantic rich safetensors sklearn"
ABSENT += " threadpoolctl typer"
BARE_BENCHMARK = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
runpy.run_module("benchmarks.gpu.run", run_name="__main__")
"""
NODES, EDGES = tables(30)
DATA = {"nodes": NODES, "edges": EDGES}


def output_of(*arguments, **variables):
    command = [sys.executable, *arguments]
    environment = {**os.environ, **variables}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_kernel_compiles_for_sm_90_with_vectors_and_without_atomics(tmp_path):
    variables = {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    paths = os.pathsep.join(["tests", *sys.path])
    binaries = json.loads(
        output_of("tests/gpu/compile_for_hopper.py", PYTHONPATH=paths, **variables)
    )
    modules = (import_module(f"{gpu.__name__}.{each.name}") for each in iter_modules(gpu.__path__))
    kernels = {
        name for module in modules for name, each in vars(module).items() if type(each) is Kernel
    }
    assert {binary["name"] for binary in binaries} == kernels
    variants = Counter((each["name"], each["tile"], each["loads_vectors"]) for each in binaries)
    assert max(variants.values()) == 1
    gathering = {(name, tile) for name, tile, _ in variants if "UNITS" in tile or "COLUMNS" in tile}
    assert gathering == {(name, tile) for name, tile, loads_vectors in variants if loads_vectors}
    for binary in binaries:
        assert binary["cubin_bytes"] and not binary["has_atomics"]
        assert binary["count_type"] in (None, "i64")
        # Any card grants this much without being asked.
        assert binary["shared_bytes"] <= 48 * 1024


def test_the_quick_benchmark_passes_with_only_the_numerical_libraries():
    output = output_of("-c", BARE_BENCHMARK, "--device", "cpu", "--quick")
    assert "two runs agree" in output and "3 candidates, 6 epochs" in output


def search(out, **options):
    settings = {"label": "topic", "ignore": "part", "epochs": 2, "quiet": True}
    return egnas.search(**DATA, out=out, **settings, **options)


def test_a_search_gives_one_result_however_many_jobs_share_the_device(device, tmp_path):
    genes = {"heads": [1], "units": [4]}
    options = {"strategy": "egnas", "population": 2, "generations": 1, "genes": genes}
    for workers in (1, 3):
        search(tmp_path / str(workers), device=device, workers=workers, **options)
    alone, shared = (tmp_path / name for name in "13")
    assert without_clock(journal(alone)) == without_clock(journal(shared))
    assert (alone / "model.egnas").read_bytes() == (shared / "model.egnas").read_bytes()

    extended = egnas.resume(alone, trials=6, device="cpu", quiet=True, **DATA)
    assert extended.summary["trials"] == 6

    model = egnas.load(shared / "model.egnas")
    on_device, on_cpu = (model.predict(**DATA, device=each) for each in (device, "cpu"))
    np.testing.assert_allclose(on_device.filter(like="p_"), on_cpu.filter(like="p_"), atol=1e-5)


@pytest.mark.parametrize("strategy, layers", [("auto", 2), ("sane", 1)])
def test_recipes_and_supernets_match_the_cpu(device, tmp_path, strategy, layers):
    losses = []
    for each in (device, "cpu"):
        search(tmp_path / each, strategy=strategy, trials=2, layers=layers, folds=1, device=each)
        losses.append([record["loss"] for record in journal(tmp_path / each)])
    np.testing.assert_allclose(*losses, rtol=1e-2)
