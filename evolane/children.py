"""Child processes that cannot outlive their parent.

The parent holds the only writing end of the child's standard input. However the parent ends, even
by SIGKILL, the pipe closes and the child sees it.
"""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # our own threads divide the cores
    "GRPC_VERBOSITY": "NONE",
}


def start_child(
    module: str, arguments: Sequence[object], stderr: IO[Any] | None = None
) -> subprocess.Popen[str]:
    """Never a plain fork, which hangs once gRPC has started."""
    return subprocess.Popen(
        # -P keeps a stray random.py in the user's folder from shadowing a library.
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        env=_TUNING | dict(os.environ),
        start_new_session=True,  # Ctrl-C reaches the parent alone, which stops things in order
    )


def exit_with_parent(remove: Path | None = None) -> None:
    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        if remove:
            shutil.rmtree(remove, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
