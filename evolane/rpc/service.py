"""The command line and life of a service process."""

import argparse
import logging
import os
import signal
import ssl
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from evolane.allocator import tune_allocator
from evolane.children import exit_with_parent
from evolane.cores import allowed_cores
from evolane.errors import EvolaneError, InputError
from evolane.rpc import security
from evolane.rpc.client import patience_seconds
from evolane.rpc.metrics import serve_metrics
from evolane.rpc.protocol import PORTS
from evolane.rpc.server import Servicer, start_server

_DRAIN_SECONDS = 10


@runtime_checkable
class _Drains(Protocol):
    def drain(self) -> None: ...


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"should be a whole number from 1, not {text!r}")
    return int(text)


def service_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"evolane serve {name}", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--listen",
        default=f"127.0.0.1:{PORTS[name]}",
        help=f"HOST:PORT or unix:PATH; beyond loopback it needs {security.TOKEN}",
    )
    parser.add_argument("--tls-cert", type=Path, help="a PEM certificate chain, to serve with TLS")
    parser.add_argument("--tls-key", type=Path, help="its PEM private key")
    parser.add_argument("--metrics-host", default="127.0.0.1", help="for Prometheus")
    parser.add_argument("--metrics-port", type=int, default=PORTS[name] + 100, help="0 for none")
    parser.add_argument("--threads", type=positive, default=allowed_cores(), help="cores to use")
    # Set by the CLI: end when it does, and remove its private folder.
    parser.add_argument("--child-of", type=Path, help=argparse.SUPPRESS)
    return parser


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the runs' parent folder")
    parser.add_argument(
        "--max-runs", type=positive, default=allowed_cores(), help="at once; further ones wait"
    )
    parser.add_argument("--env", default=f"127.0.0.1:{PORTS['env']}", help="the env service")
    parser.add_argument(
        "--env-replicas",
        type=positive,
        help="rollouts that a run has in flight; None is one for each address of --env",
    )


def add_device_option(parser: argparse.ArgumentParser) -> None:
    choices = ["auto", "cpu", "cuda"]
    parser.add_argument("--device", choices=choices, default="auto", help="for networks")


def _tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise InputError("--tls-cert and --tls-key go together")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"{certificate} and {key} are not a PEM certificate and its unencrypted key: {error}"
        ) from error
    return context


def run_service(
    parser: argparse.ArgumentParser, build: Callable[[argparse.Namespace], Sequence[Servicer]]
) -> None:
    options = parser.parse_args()
    tune_allocator()
    logging.basicConfig(level=logging.WARNING)
    if options.child_of:
        exit_with_parent(remove=options.child_of)
    try:
        # Before `build`, which may compile for half a minute or take up runs.
        security.require_token_unless_local(options.listen)
        patience_seconds()
        tls = _tls_context(options.tls_cert, options.tls_key)
        pair = options.tls_cert, options.tls_key
        credentials = security.server_credentials(*pair) if tls else None
        if options.metrics_port:
            serve_metrics(options.metrics_host, options.metrics_port, tls)
        servicers = build(options)
        server = start_server(options.listen, servicers, tls=credentials)
    except (EvolaneError, OSError) as error:
        sys.exit(f"error: {error}")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    print(f"serving on {options.listen}", flush=True)
    os.dup2(2, 1)  # nobody reads on, so an environment that prints would fill the pipe and block
    stopping.wait()
    for servicer in servicers:
        if isinstance(servicer, _Drains):
            servicer.drain()
    server.stop(_DRAIN_SECONDS)
    os._exit(0)  # without waiting for threads whose calls have been cancelled
