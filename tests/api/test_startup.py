"""What a process imports and compiles before its first answer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FORMATS = Path(__file__).parents[1] / "formats"


def output_of(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_loading_a_model_imports_no_heavy_library():
    models = [str(each) for each in FORMATS.glob("*/*/*.egnas")]
    modules = output_of(f"import egnas, sys; [*map(egnas.load, {models})]; print(*sys.modules)")
    heavy = {"numba", "pandas", "sklearn", "lightgbm", "torch", "scipy.special", "scipy.linalg"}
    assert models and heavy.isdisjoint(modules)


CALL = """
import sys, numpy
from egnas.backends.cpu.kernels.products import weighted_sum
x = numpy.ones(3, "f4")
weighted_sum(x, x, 2.0, 3.0, x)
print(x.sum(), "numba.np.linalg" in sys.modules)
"""


def test_a_kernel_is_compiled_alone_and_then_loads_without_the_compiler(tmp_path):
    assert output_of(CALL, NUMBA_CACHE_DIR=str(tmp_path)) == ["15.0", "True"]
    assert len([*tmp_path.rglob("*.nbc")]) == 1
    assert output_of(CALL, NUMBA_CACHE_DIR=str(tmp_path)) == ["15.0", "False"]


INTERRUPTED = """
import os, signal, numpy
from numba.core.codegen import CPUCodeLibrary as Library
from egnas.backends.cpu.kernels.products import weighted_sum
signal.signal(signal.SIGINT, signal.default_int_handler)
hook = Library._object_compiled_hook
Library._object_compiled_hook = lambda *given: (os.kill(os.getpid(), signal.SIGINT), hook(*given))
x = numpy.ones(3, "f4")
try:
    weighted_sum(x, x, 2.0, 3.0, x)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_within_the_compiler_is_heard(tmp_path):
    assert output_of(INTERRUPTED, NUMBA_CACHE_DIR=str(tmp_path)) == ["interrupted"]


def test_a_command_that_imported_triton_ends_in_silence():
    pytest.importorskip("triton")
    code = "import triton, egnas.cli; egnas.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
