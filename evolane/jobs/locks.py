"""Being a folder's only writer."""

from pathlib import Path

from filelock import FileLock, Timeout

from evolane import store
from evolane.errors import EvolaneError


def lock_folder(folder: Path, refusal: str, wait_seconds: float = 1) -> FileLock:
    """Held until any thread releases it, or the process ends."""
    lock = FileLock(folder / store.LOCK, timeout=wait_seconds, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise EvolaneError(refusal) from error
    return lock
