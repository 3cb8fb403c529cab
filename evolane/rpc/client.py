"""Channels, errors and retries on the calling side."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import grpc

from evolane.errors import BusyError, EvolaneError, UnreachableError
from evolane.rpc.protocol import KEEPALIVE_MS, SHARED_OPTIONS, STATUS_OF

Result = TypeVar("Result")

PATIENCE_SECONDS = 60.0
_ERROR_OF = {status: error for error, status in STATUS_OF.items()}


def connect(target: str) -> grpc.Channel:
    """Calls take turns among all addresses that the target resolves to."""
    options = [
        ("grpc.lb_policy_name", "round_robin"),
        ("grpc.keepalive_time_ms", KEEPALIVE_MS),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),  # see `patiently`
    ]
    return grpc.insecure_channel(target, [*SHARED_OPTIONS, *options])


@contextmanager
def plain_errors(service: str) -> Iterator[None]:
    """Raise what the service raised, in place of gRPC's wrapper."""
    try:
        yield
    except grpc.RpcError as error:
        kind, details = _ERROR_OF.get(error.code()), error.details() or ""
        if kind is UnreachableError:
            raise kind(f"the {service} service is unavailable: {details}") from error
        if kind is None:
            raise EvolaneError(f"the {service} service failed: {details}") from error
        raise kind(details) from error


def patiently(service: str, call: Callable[[], Result]) -> Result:
    """Repeat a call, ever more slowly, while the service is busy or away.

    gRPC's own retries end after five attempts, at a stream's first response, and above 256 KB.
    """
    pause, give_up = 0.002, None
    while True:
        try:
            with plain_errors(service):
                return call()
        except (BusyError, UnreachableError):
            give_up = give_up or time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > give_up:
                raise
        # The global generator belongs to the run's algorithm.
        time.sleep(pause * random.SystemRandom().uniform(0.5, 1.5))
        pause = min(2 * pause, 1.0)
