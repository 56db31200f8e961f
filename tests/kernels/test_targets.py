"""Kernels are compiled ahead, and for processors other than this one."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from engine_cases import awkward_problem, genome, layer

from egnas.backends.cpu.kernels.ahead import declared_variants
from egnas.backends.cpu.kernels.cache import writable_cache
from egnas.backends.cpu.kernels.compiler import LANES
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.core.errors import EgnasError
from egnas.core.job import Job
from egnas.estimators import Trainer


def test_training_needs_no_kernel_beyond_those_compiled_ahead():
    for sparse, units in ((True, 5), (False, 64), (True, 64)):
        trainer = Trainer(awkward_problem(sparse=sparse, weighted=True))
        for attention in ATTENTIONS:
            stack = (layer(attention, name, units=units, dropout=0.1) for name in AGGREGATIONS)
            trainer.train(Job(0, genome(*stack), epochs=2), run_seed=0)
    declared = declared_variants()
    used = [(kernel, signature) for kernel, _ in declared for signature in kernel.signatures]
    assert used
    assert [variant for variant in used if variant not in declared] == []


def test_kernels_are_cached_outside_the_package_even_without_a_home(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert writable_cache() == tmp_path / "cache" / "egnas"
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    spare = writable_cache()
    assert spare.parent == tmp_path and spare.stat().st_mode & 0o777 == 0o700
    spare.chmod(0o777)
    with pytest.raises(EgnasError, match="NUMBA_CACHE_DIR"):
        writable_cache()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
@pytest.mark.parametrize(
    "features",
    [
        pytest.param("+sse2", marks=pytest.mark.slow),
        pytest.param(
            "+sse2,+avx,+avx2,+fma",
            marks=pytest.mark.skipif(LANES == 8, reason="every other test uses these registers"),
        ),
    ],
)
def test_parity_holds_with_narrower_registers(features):
    parity = Path(__file__).parents[1] / "nn" / "test_parity.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", parity]
    target = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    run = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
