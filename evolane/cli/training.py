"""Follows a job in the terminal, and brings its files home."""

import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from evolane.cli.display import describe_progress, live_line, say
from evolane.errors import EvolaneError, UnreachableError
from evolane.jobs.client import TrainingClient, raise_if_failed

INTERRUPTED = 130


def command_for(verb: str, run_id: str, client: TrainingClient) -> str:
    return shlex.join(["evolane", verb, run_id, "--server", client.name])


def follow(client: TrainingClient, run_id: str, folder: Path | None) -> dict[str, Any]:
    """Ctrl-C stops a local run, and only leaves one on a server."""
    on_interrupt = _cancelling if client.local else _detaching
    with on_interrupt(client, run_id), live_line() as update:
        result = client.watch(run_id, lambda progress: update(describe_progress(progress)))
        if folder:
            client.fetch(run_id, folder)
    raise_if_failed(result)
    return result


@contextmanager
def _detaching(client: TrainingClient, run_id: str) -> Iterator[None]:
    say(f"running on {client.name} as {run_id}")
    advice = f"see it with `{command_for('watch', run_id, client)}`, or use fetch or cancel"
    try:
        yield
    except KeyboardInterrupt:
        say(f"the run goes on; {advice}")
        raise typer.Exit(INTERRUPTED) from None
    except UnreachableError as error:
        raise UnreachableError(f"{error}; the run is kept: {advice}") from error


@contextmanager
def _cancelling(client: TrainingClient, run_id: str) -> Iterator[None]:
    def cancel() -> None:
        say("saving and stopping; press Ctrl-C again to stop at once")
        with suppress(EvolaneError):
            client.cancel(run_id)

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def interrupted(*_: Any) -> None:
        restore()
        threading.Thread(target=cancel, daemon=True).start()

    previous = {n: signal.signal(n, interrupted) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()
