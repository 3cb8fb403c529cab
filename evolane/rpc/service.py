"""The command line and life of a service process."""

import argparse
import logging
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from prometheus_client import start_http_server

from evolane.children import exit_with_parent
from evolane.cores import allowed_cores
from evolane.errors import EvolaneError
from evolane.rpc.server import Servicer, start_server

_DRAIN_SECONDS = 10


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"should be a whole number from 1, not {text!r}")
    return int(text)


def service_parser(name: str, port: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m evolane_{name}", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--listen", default=f"127.0.0.1:{port}", help="HOST:PORT or unix:PATH")
    parser.add_argument(
        "--metrics-port", type=int, default=port + 100, help="Prometheus, on loopback; 0 for none"
    )
    parser.add_argument("--threads", type=positive, default=allowed_cores(), help="cores to use")
    # Set by the CLI: end when it does, and remove its private folder.
    parser.add_argument("--child-of", type=Path, help=argparse.SUPPRESS)
    return parser


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the runs' parent folder")
    parser.add_argument("--env", default="127.0.0.1:7101", help="the env service")
    parser.add_argument(
        "--env-replicas", type=positive, default=1, help="rollouts that a run has in flight"
    )


def add_device_option(parser: argparse.ArgumentParser) -> None:
    choices = ["auto", "cpu", "cuda"]
    parser.add_argument("--device", choices=choices, default="auto", help="for networks")


def run_service(
    parser: argparse.ArgumentParser, build: Callable[[argparse.Namespace], Sequence[Servicer]]
) -> None:
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    if options.child_of:
        exit_with_parent(remove=options.child_of)
    try:
        server = start_server(options.listen, build(options))
        if options.metrics_port:
            start_http_server(options.metrics_port, "127.0.0.1")
    except (EvolaneError, OSError) as error:
        sys.exit(f"error: {error}")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    print(f"serving on {options.listen}", flush=True)
    stopping.wait()
    server.stop(_DRAIN_SECONDS)
