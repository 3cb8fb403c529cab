"""Channels, errors and retries on the calling side."""

import json
import math
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import grpc

from evolane.errors import BusyError, EvolaneError, InputError, UnreachableError
from evolane.rpc import security
from evolane.rpc.protocol import SHARED_OPTIONS, STATUS_OF

Result = TypeVar("Result")

PATIENCE = "EVOLANE_PATIENCE"
_LONGEST_CHARGE_SECONDS = 10.0

_ERROR_OF = {status: error for error, status in STATUS_OF.items()} | {
    grpc.StatusCode.DEADLINE_EXCEEDED: UnreachableError,
    grpc.StatusCode.CANCELLED: UnreachableError,  # by a server at the end of its drain
}
# A replica that hangs keeps its connection, so only its health can take it out of the round.
_BALANCING = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
}


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """gRPC's own call credentials work only with TLS."""

    def __init__(self, authorization: str) -> None:
        self._metadata = (("authorization", authorization),)

    def _intercept(self, *arguments: Any, **_: Any) -> Any:
        continuation, details, request = arguments
        return continuation(details._replace(metadata=self._metadata), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_stream = _intercept


def connect(target: str) -> grpc.Channel:
    """Calls take turns among all healthy addresses that the target resolves to."""
    options = [
        *SHARED_OPTIONS,
        ("grpc.service_config", json.dumps(_BALANCING)),
        ("grpc.service_config_disable_resolution", 1),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),  # see `patiently`
    ]
    authorization, credentials = security.authorization(), security.channel_credentials(target)
    channel = (
        grpc.secure_channel(target, credentials, options)
        if credentials
        else grpc.insecure_channel(target, options)
    )
    return grpc.intercept_channel(channel, _Bearer(authorization)) if authorization else channel


@contextmanager
def plain_errors(service: str) -> Iterator[None]:
    """Raise what the service raised, in place of gRPC's wrapper."""
    try:
        yield
    except grpc.RpcError as error:
        kind, details = _ERROR_OF.get(error.code()), error.details() or ""
        if kind is UnreachableError:
            raise kind(f"the {service} service is unavailable: {details}") from error
        if error.code() is grpc.StatusCode.UNAUTHENTICATED:
            raise EvolaneError(f"the {service} service refused the call: {details}") from error
        if kind is BusyError and "larger than max" in details:  # gRPC has one status for both
            raise InputError(f"too large for the {service} service: {details}") from error
        if kind is None:
            raise EvolaneError(f"the {service} service failed: {details}") from error
        raise kind(details) from error


def patience_seconds() -> float:
    text = os.environ.get(PATIENCE, "60")
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise InputError(f"{PATIENCE} should be a number of seconds, not {text!r}")
    return seconds


def patiently(service: str, call: Callable[[], Result]) -> Result:
    """Repeat a call, ever more slowly, while the service is busy or away.

    gRPC's own retries end after five attempts, at a stream's first response, and above 256 KB.
    """
    pause, waited = 0.002, 0.0
    while True:
        started = time.monotonic()
        try:
            with plain_errors(service):
                return call()
        except (BusyError, UnreachableError):
            if waited >= patience_seconds():
                raise
        # The global generator belongs to the run's algorithm.
        time.sleep(pause * random.SystemRandom().uniform(0.5, 1.5))
        pause = min(2 * pause, 1.0)
        # A stream that broke after an hour had not been waiting for an hour.
        waited += min(time.monotonic() - started, _LONGEST_CHARGE_SECONDS)
