"""Keeps a Ray that starts in this process from contacting anything but its own nodes.

Parts of it reach into Ray's private modules, so pyproject.toml allows only the Ray that was read.
"""

import os

LOOPBACK = "127.0.0.1"
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise Ray finds its own address by a route to 8.8.8.8, and puts it in loopback's place.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # A node that finds a TPU asks Google's metadata server about it.
    "RAY_OVERRIDE_RESOURCES": '{"TPU": 0}',
    "RAY_enable_metrics_collection": "0",
    # Under `uv run`, Ray would upload the working folder and have every worker run uv.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# The first is the dashboard's process. Ray starts it even without a dashboard, and it asks three
# clouds' metadata servers even without usage statistics. No setting stops that.
UNWANTED_SERVICES = (
    "start_api_server",
    "start_ray_client_server",
    "start_monitor",
    "start_log_monitor",
)


def quieten() -> None:
    """Call it before Ray is imported, which is when Ray reads its settings."""
    os.environ.update(QUIET)
    from ray._private import ray_constants, services
    from ray._private.node import Node

    for service in UNWANTED_SERVICES:
        _replace(Node, service, lambda *_, **__: None)
    # Ray's other processes keep the setting. This one must still be able to join a cluster.
    _replace(ray_constants, "ENABLE_RAY_CLUSTER", True)
    _replace(services, "node_ip_address_from_perspective", lambda _=None: LOOPBACK)


def _replace(owner: object, name: str, value: object) -> None:
    if not hasattr(owner, name):
        raise RuntimeError("egnas cannot keep this version of Ray quiet; install its ray extra")
    setattr(owner, name, value)
