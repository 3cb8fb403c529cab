"""The commands that look after runs on a server, and the one that starts a server."""

import json
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from evolane.cli.display import describe_progress, live_line, say, show, show_table
from evolane.cli.options import Out, RequiredServer

if TYPE_CHECKING:
    from evolane.jobs.client import Servers

app = typer.Typer()

RunId = Annotated[str, Argument(metavar="ID", help="As `run` and `list` print it.")]
AsJson = Annotated[bool, Option("--json", help="For scripts.")]


class ServiceName(StrEnum):
    env = "env"
    vision = "vision"
    evolver = "evolver"
    rl = "rl"


def _reach(servers: list[str]) -> "Servers":
    from evolane.jobs.client import Servers  # slow to import

    return Servers(servers)


@app.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
def serve(
    name: ServiceName,
    options: Annotated[list[str] | None, Argument(help="See `evolane serve NAME --help`.")] = None,
) -> None:
    """Start one service, and keep it running."""
    from evolane.extras import require_for

    require_for(name)
    os.execv(sys.executable, [sys.executable, "-P", "-m", f"evolane_{name}", *(options or [])])


def _show_rows(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        show(json.dumps(rows, indent=1))
    elif rows:
        show_table(rows)
    else:
        say("there are no runs")


def _run_rows(servers: "Servers", run_ids: list[str]) -> list[dict[str, Any]]:
    return [
        {
            "id": line.run_id,
            "service": status.trainer,
            "status": line.status,
            "score": line.score_mean if line.HasField("score_mean") else None,
            "detail": describe_progress(line.progress) if line.status == "running" else line.error,
        }
        for client, status in servers.statuses.items()
        for line in client.runs(run_ids)
    ]


@app.command("list")
def list_runs(server: RequiredServer, as_json: AsJson = False) -> None:
    """List a server's runs."""
    servers = _reach(server)
    for client in servers.faults:
        say(f"{client.name} did not answer")
    _show_rows(_run_rows(servers, []), as_json)


@app.command()
def status(
    server: RequiredServer,
    run_id: Annotated[str | None, Argument(metavar="[ID]")] = None,
    as_json: AsJson = False,
) -> None:
    """Show how busy a server is, or how one run stands."""
    servers = _reach(server)
    if run_id:
        servers.holding(run_id)
        return _show_rows(_run_rows(servers, [run_id]), as_json)
    for fault in servers.faults.values():
        say(str(fault))
    rows = [
        {
            "server": client.name,
            "service": own.trainer,
            "version": own.version,
            "running": own.running,
            "capacity": own.capacity,
            "queued": own.queued,
            "free_mb": own.free_bytes // 10**6,
        }
        for client, own in servers.statuses.items()
    ]
    return _show_rows(rows, as_json)


@app.command()
def watch(run_id: RunId, server: RequiredServer) -> None:
    """Follow a run on a server to its end. Ctrl-C leaves it running."""
    from evolane.cli.runs import conclude
    from evolane.cli.training import command_for, follow

    client = _reach(server).holding(run_id)
    result = follow(client, run_id, None)
    if "score_mean" in result or result["status"] == "interrupted":
        conclude(result, command_for("resume", run_id, client))
    show(f"get its files with: {command_for('fetch', run_id, client)}")


@app.command()
def cancel(run_id: RunId, server: RequiredServer) -> None:
    """Have a run on a server save and stop, or leave the queue."""
    from evolane.cli.training import command_for

    client = _reach(server).holding(run_id)
    client.cancel(run_id)
    with live_line() as update:
        ending = client.watch(run_id, lambda progress: update(describe_progress(progress)))[
            "status"
        ]
    if ending == "interrupted":
        show(f"stopped; continue with: {command_for('resume', run_id, client)}")
    else:
        show(f"the run had already ended, with the status {ending}")


@app.command()
def fetch(run_id: RunId, server: RequiredServer, out: Out = None) -> None:
    """Copy a run's folder from a server, as it stands."""
    from evolane.run_folders import new_folder

    client, plain = _reach(server).holding(run_id), Path("runs", run_id)
    with new_folder(out or (None if plain.exists() else plain), run_id) as folder:
        client.fetch(run_id, folder)
    show(str(folder))
