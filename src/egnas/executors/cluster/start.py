"""Start a Ray for this machine alone, or join a running one."""

import logging
import os
import secrets
import socket
from pathlib import Path
from typing import Any

from egnas.core.errors import InputError
from egnas.core.memory import MB
from egnas.executors.cluster.messages import Capacity, Cluster
from egnas.executors.cluster.settings import LOOPBACK, quieten
from egnas.executors.spawning import ONE_THREAD

OWN_RAY = {
    "RAY_AUTH_MODE": "token",
    # Workers that start ahead of time lack the jobs' environment, and would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # A large graph should make the object store slower, and not make Ray refuse to start.
    "RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE": "1",
    "RAY_ENABLE_MAC_LARGE_OBJECT_STORE": "1",
}
# By itself, Ray waits minutes for a head node that is not there. The user's own settings win.
CONNECT_SECONDS = 5
IMPATIENT = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_gcs_server_request_timeout_seconds": "10",
    "RAY_gcs_rpc_server_reconnect_timeout_s": "20",
}
# Ray would hide all but a job's card, which has no effect on a worker that has used another.
EVERY_GPU = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}
# Of the memory, this much holds weights in transit. More than that spills to the disk.
WEIGHTS_SHARE, LEAST_MEMORY = 0.125, 100 * MB


def start_own(size: Capacity, graph_bytes: int, folder: Path) -> None:
    """It listens on loopback, and only for the holder of a token that is in no file."""
    os.environ.update(OWN_RAY, RAY_AUTH_TOKEN=secrets.token_hex(32))
    for_weights = max(WEIGHTS_SHARE * size.memory, LEAST_MEMORY)
    _init(
        "local",
        {},
        num_cpus=size.workers,
        include_dashboard=False,
        object_store_memory=int(graph_bytes + for_weights),
        _memory=int(max(size.memory - for_weights, LEAST_MEMORY)),
        _node_ip_address=LOOPBACK,
        # Ray opens its folder to all users, so it lies within a private one.
        _temp_dir=str(folder / "r"),
    )


def join(cluster: Cluster) -> None:
    address = cluster.address
    _check_listening(address)
    os.environ.update(IMPATIENT | dict(os.environ))
    try:
        _init(address, cluster.runtime_env)
    except (ConnectionError, RuntimeError) as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0].partition(". ")[0]
        raise InputError(
            f"cannot join the Ray cluster at {address} ({cause}); this machine must be one of "
            "its nodes, with the same token and the same versions of Ray and Python"
        ) from None


def _check_listening(address: str) -> None:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise InputError(f"--address must be the head node's HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"no Ray cluster answers at {address} ({error}); start one, or leave out --address"
        ) from None


def _init(address: str, runtime_env: dict[str, Any], **options: Any) -> None:
    quieten()
    import ray

    variables = runtime_env.get("env_vars", {}) | ONE_THREAD | EVERY_GPU
    ray.init(
        address,
        runtime_env=runtime_env | {"env_vars": variables},
        logging_level=logging.ERROR,
        log_to_driver=False,
        **options,
    )
