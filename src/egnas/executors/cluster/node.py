"""`python -m egnas.executors.cluster.node` is `ray start --block` with egnas's quiet settings."""

import sys

from egnas.executors.cluster.settings import quieten

if __name__ == "__main__":
    quieten()
    from ray.scripts.scripts import start

    start(["--block", *sys.argv[1:]])
