"""Check parity and repeatability on a GPU, then time a generation beside stock PyG on that card.

It runs from the source tree, and needs only PyTorch, Triton, NumPy, SciPy, Numba and PyG.
`--device cpu --quick` takes the same steps in Triton's interpreter, where times mean nothing.
"""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = os.environ.get("EGNAS_DATA") or ROOT.parent / "shared/data/planetoid"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu for the interpreter")
    parser.add_argument("--quick", action="store_true", help="a tiny graph and few epochs")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder with Cora and PubMed")
    parser.add_argument("--at-once", type=int, help="candidates in training; default: a search's")
    arguments = parser.parse_args()
    if arguments.device == "cpu" and not arguments.quick:
        parser.error("the interpreter is too slow for whole graphs; add --quick")
    # Both have to be settled before anything imports Triton or egnas.
    os.environ["TRITON_INTERPRET"] = str(int(arguments.device == "cpu"))
    sys.path.insert(0, str(ROOT / "src"))
    from benchmarks.gpu.checks import run

    sys.exit(run(**vars(arguments)))


if __name__ == "__main__":
    main()
