"""A gRPC server with health checking, reflection, metrics and plain errors."""

import ipaddress
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import Counter, Histogram

from evolane.errors import BusyError, EvolaneError, InputError, StoppedError
from evolane.rpc.protocol import KEEPALIVE_MS, SHARED_OPTIONS, STATUS_OF

MAX_CALLS = 128
_SPARE_THREADS = 8  # for health checks and refusals
_CONNECTION_AGE_MS = 30_000

_CALLS = Counter("evolane_rpc_calls", "Finished calls", ["method", "status"])
_SECONDS = Histogram("evolane_rpc_seconds", "Duration of calls", ["method"])
_log = logging.getLogger(__name__)


class Servicer(Protocol):
    name: str

    def add_to(self, server: grpc.Server) -> None: ...


class _Guard(grpc.ServerInterceptor):
    """Bounds the calls in progress, counts them, and turns our errors into statuses."""

    def __init__(self, max_calls: int) -> None:
        self._max_calls = max_calls
        self._places = threading.Semaphore(max_calls)
        self._handlers: dict[str, Any] = {}

    def intercept_service(self, continuation: Callable[..., Any], details: Any) -> Any:
        if details.method not in self._handlers:
            handler = continuation(details)
            if handler is None or not details.method.startswith("/evolane."):
                return handler
            self._handlers[details.method] = self._wrap(handler, details.method)
        return self._handlers[details.method]

    def _wrap(self, handler: Any, method: str) -> Any:
        kind = next(
            k for k in ("unary_unary", "unary_stream", "stream_stream") if getattr(handler, k)
        )
        serve = getattr(handler, kind)
        method = method.removeprefix("/evolane.v1.")
        succeeded, seconds = _CALLS.labels(method, "OK"), _SECONDS.labels(method)

        @contextmanager
        def guarded(context: grpc.ServicerContext) -> Iterator[None]:
            admitted, start = self._places.acquire(blocking=False), time.perf_counter()
            try:
                if not admitted:
                    raise BusyError(f"the service already has {self._max_calls} calls in progress")
                yield
                succeeded.inc()
            except Exception as error:
                status = _status(error)
                _CALLS.labels(method, status.name).inc()
                if status is grpc.StatusCode.INTERNAL:
                    _log.exception("%s failed", method)
                context.abort(status, str(error)[:2000])
            finally:
                seconds.observe(time.perf_counter() - start)
                if admitted:
                    self._places.release()

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            with guarded(context):
                return serve(request, context)

        def streaming(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with guarded(context):
                yield from serve(request, context)

        return handler._replace(**{kind: streaming if handler.response_streaming else unary})


def _status(error: Exception) -> grpc.StatusCode:
    if isinstance(error, StoppedError | grpc.RpcError):
        return grpc.StatusCode.CANCELLED
    known = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
    return next(known, grpc.StatusCode.INTERNAL)


def _require_local(address: str) -> None:
    host = address.rpartition(":")[0].strip("[]")
    try:
        local = (
            address.startswith("unix:")
            or host == "localhost"
            or ipaddress.ip_address(host).is_loopback
        )
    except ValueError:
        local = False
    if not local:
        raise InputError(
            f"cannot listen on {address}: the services have no authentication, so use a loopback "
            "address such as 127.0.0.1:7100, or unix:PATH"
        )


def start_server(
    address: str, servicers: Sequence[Servicer], max_calls: int = MAX_CALLS
) -> tuple[grpc.Server, int]:
    """Returns the running server and its port. Warm up first: it reports SERVING at once."""
    _require_local(address)
    options = [
        ("grpc.so_reuseport", 0),  # or a second server would share the port without a word
        ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
        # Clients look for new replicas only when a connection ends. Calls in progress go on.
        ("grpc.max_connection_age_ms", _CONNECTION_AGE_MS),
    ]
    server = grpc.server(
        ThreadPoolExecutor(max_calls + _SPARE_THREADS),
        interceptors=[_Guard(max_calls)],
        options=[*SHARED_OPTIONS, *options],
    )
    checker = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    for servicer in servicers:
        servicer.add_to(server)
        checker.set(servicer.name, health_pb2.HealthCheckResponse.SERVING)
    names = [servicer.name for servicer in servicers]
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    try:
        port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise EvolaneError(f"cannot listen on {address}; is it in use?") from error
    server.start()
    return server, port
