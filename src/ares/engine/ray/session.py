"""Joins or starts a Ray cluster, with nothing reported to anyone."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ares.core import InputError
from ares.core.component import require


@contextmanager
def private_head() -> Iterator[None]:
    """A head node started in here listens on loopback only, and has no API server: with usage statistics off, that
    process still asks the cloud providers' metadata addresses where it runs."""
    from unittest import mock

    with mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
        from ray._private import node, ray_constants

        def no_api_server(self: node.Node, **options: object) -> None:
            self._webui_url = ""

        with (
            mock.patch.object(node.Node, "start_api_server", no_api_server),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            yield


@contextmanager
def ray_session(address: str) -> Iterator[None]:
    require("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(private_head())
        import ray

        if not ray.is_initialized():
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(f"Ray cannot be reached at '{address}' ({error}). Check --ray.") from None
            stack.callback(ray.shutdown)
        yield
