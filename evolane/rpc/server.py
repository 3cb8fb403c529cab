"""A gRPC server with a token, health checking, reflection, metrics and plain errors.

It is grpc.aio's, on which a streamed message costs half as much. Streaming methods are async
generators. A plain method gets a thread, and may block.
"""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import Counter, Histogram

from evolane.errors import BusyError, EvolaneError
from evolane.rpc import security
from evolane.rpc.loop import on_loop
from evolane.rpc.protocol import HEARTBEAT_SECONDS, KEEPALIVE_MS, SHARED_OPTIONS, STATUS_OF

MAX_CALLS = 128
_CONNECTION_AGE_MS = 15_000
_HEALTH = f"/{health.SERVICE_NAME}/"

_CALLS = Counter("evolane_rpc_calls", "Finished calls", ["method", "status"])
_SECONDS = Histogram("evolane_rpc_seconds", "Duration of calls", ["method"])
_log = logging.getLogger(__name__)


Context = grpc.aio.ServicerContext[Any, Any]


class Servicer(Protocol):
    name: str

    def add_to(self, server: grpc.aio.Server) -> None: ...


@runtime_checkable
class _MayHang(Protocol):
    def has_hung(self) -> bool: ...


async def _refuse(requests: Any, context: Context) -> None:
    """As a streaming handler, it answers without reading the stranger's message."""
    _CALLS.labels("any", grpc.StatusCode.UNAUTHENTICATED.name).inc()
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED, f"the token is missing or wrong; set {security.TOKEN}"
    )


class _Guard(grpc.aio.ServerInterceptor):
    """Checks the token, bounds and counts the calls, and turns our errors into statuses."""

    def __init__(self, max_calls: int) -> None:
        self._max_calls = max_calls
        self._authorization = security.authorization()
        self._calls = 0
        self._handlers: dict[str, Any] = {}

    async def intercept_service(self, continuation: Callable[..., Any], details: Any) -> Any:
        given = dict(details.invocation_metadata).get("authorization", "")
        is_health = details.method.startswith(_HEALTH)
        if not is_health and not security.is_authorised(given, self._authorization):
            return grpc.stream_stream_rpc_method_handler(_refuse)
        if details.method not in self._handlers:
            handler = await continuation(details)
            if handler is None or not details.method.startswith("/evolane."):
                return handler
            self._handlers[details.method] = self._wrap(handler, details.method)
        return self._handlers[details.method]

    @asynccontextmanager
    async def _guarded(self, method: str, context: Context) -> AsyncIterator[None]:
        self._calls += 1
        status, start = grpc.StatusCode.CANCELLED, time.perf_counter()
        try:
            if self._calls > self._max_calls:
                raise BusyError(f"the service already has {self._max_calls} calls in progress")
            yield
            status = grpc.StatusCode.OK
        except grpc.aio.BaseError:
            pass  # the caller went away during a write
        except Exception as error:
            known = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
            if (status := next(known, grpc.StatusCode.INTERNAL)) is grpc.StatusCode.INTERNAL:
                _log.exception("%s failed", method)
            await context.abort(status, str(error)[:2000])
        finally:
            self._calls -= 1
            _CALLS.labels(method, status.name).inc()
            _SECONDS.labels(method).observe(time.perf_counter() - start)

    def _wrap(self, handler: Any, method: str) -> Any:
        kind = next(
            k for k in ("unary_unary", "unary_stream", "stream_stream") if getattr(handler, k)
        )
        serve = getattr(handler, kind)
        method = method.removeprefix("/evolane.v1.")

        async def unary(request: Any, context: Context) -> Any:
            async with self._guarded(method, context):
                if inspect.iscoroutinefunction(serve):
                    return await serve(request, context)
                return await asyncio.to_thread(serve, request, context)

        async def streaming(request: Any, context: Context) -> None:
            async with self._guarded(method, context), aclosing(serve(request, context)) as replies:
                async for reply in replies:
                    await context.write(reply)

        return handler._replace(**{kind: streaming if handler.response_streaming else unary})


@dataclass(frozen=True)
class Server:
    _server: grpc.aio.Server
    _checker: Any
    _watchdog: asyncio.Task[None]
    port: int

    def stop(self, grace_seconds: float) -> None:
        """Take no more calls, and give those in progress this long."""
        on_loop(self._stop(grace_seconds)).result()

    async def _stop(self, grace_seconds: float) -> None:
        self._watchdog.cancel()
        await self._checker.enter_graceful_shutdown()
        await self._server.stop(grace_seconds)


async def _watch_health(checker: Any, servicers: Sequence[Servicer]) -> None:
    watched, had_hung = [own for own in servicers if isinstance(own, _MayHang)], False
    while watched:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        if (has_hung := any(own.has_hung() for own in watched)) != had_hung:
            had_hung, statuses = has_hung, health_pb2.HealthCheckResponse
            for name in ("", *(own.name for own in servicers)):
                await checker.set(name, statuses.NOT_SERVING if has_hung else statuses.SERVING)


def start_server(
    address: str,
    servicers: Sequence[Servicer],
    max_calls: int = MAX_CALLS,
    tls: grpc.ServerCredentials | None = None,
) -> Server:
    """Warm up first: it reports SERVING at once."""
    security.require_token_unless_local(address)
    return on_loop(_start(address, servicers, max_calls, tls)).result()


async def _start(
    address: str, servicers: Sequence[Servicer], max_calls: int, tls: grpc.ServerCredentials | None
) -> Server:
    options = [
        ("grpc.so_reuseport", 0),  # or a second server would share the port without a word
        ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
        # Clients look for new replicas only when a connection ends. Calls in progress go on.
        ("grpc.max_connection_age_ms", _CONNECTION_AGE_MS),
    ]
    server = grpc.aio.server(interceptors=[_Guard(max_calls)], options=[*SHARED_OPTIONS, *options])
    checker = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    for servicer in servicers:
        servicer.add_to(server)
        await checker.set(servicer.name, health_pb2.HealthCheckResponse.SERVING)
    names = [servicer.name for servicer in servicers]
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError as error:
        raise EvolaneError(f"cannot listen on {address}; is it in use?") from error
    await server.start()
    return Server(server, checker, asyncio.create_task(_watch_health(checker, servicers)), port)
