"""The page that Prometheus scrapes, behind the same token and TLS as the service."""

import ssl
import threading
from collections.abc import Iterable
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client.exposition import ThreadingWSGIServer, make_wsgi_app

from evolane.rpc import security


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve_metrics(host: str, port: int, tls: ssl.SSLContext | None) -> None:
    security.require_token_unless_local(f"{host}:{port}")
    page, authorization = make_wsgi_app(), security.authorization()

    def guarded(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if security.is_authorised(request.get("HTTP_AUTHORIZATION", ""), authorization):
            return page(request, respond)  # type: ignore[no-any-return]
        respond("401 Unauthorized", [("WWW-Authenticate", "Bearer")])
        return []

    server = make_server(host, port, guarded, ThreadingWSGIServer, _QuietHandler)
    if tls:  # each connection's own thread shakes hands, so that a silent one blocks no other
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, daemon=True).start()
