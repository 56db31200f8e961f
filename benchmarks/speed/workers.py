"""The same `egnas` search with one worker and with two: wall time, and what is not training."""

import argparse

from benchmarks.search import measured_search


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", default="cora")
    parser.add_argument("--generations", default="8")
    arguments = parser.parse_args()
    search = [arguments.graph, "--strategy", "egnas", "--generations", arguments.generations]
    one, two = (measured_search([*search, "--workers", str(workers)]) for workers in (1, 2))
    for workers, run in enumerate((one, two), start=1):
        print(
            f"{workers} worker(s): {run['trials']} trials in {run['wall_seconds']:.1f} s, "
            f"{run['outside_training']:.1%} of the workers' time outside training"
        )
    print(f"Two workers are {one['wall_seconds'] / two['wall_seconds']:.2f}× as fast as one")


if __name__ == "__main__":
    main()
