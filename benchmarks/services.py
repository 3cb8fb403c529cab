"""Services on loopback, as `evolane serve` starts them."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil


@contextmanager
def served(name, *arguments, core=None, address=None):
    """Its address, and its process."""
    address = address or free_address()
    command = [sys.executable, "-m", "evolane", "serve", name, "--listen", address]
    process = psutil.Popen(
        [*command, "--metrics-port", "0", *map(str, arguments)],
        stdout=subprocess.PIPE,
        preexec_fn=None if core is None else lambda: os.sched_setaffinity(0, [core]),
    )
    try:
        next(line for line in process.stdout if line.startswith(b"serving"))
        yield address, process
    finally:
        process.terminate()
        process.wait()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"
