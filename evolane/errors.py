"""Faults that reach the user as one sentence. `evolane.rpc` carries them between processes."""

import difflib
from collections.abc import Iterable


class EvolaneError(Exception):
    pass


class InputError(EvolaneError, ValueError):
    """The caller can fix this."""


class NotFoundError(EvolaneError):
    pass


class BusyError(EvolaneError):
    """The same call may succeed later."""


class UnreachableError(EvolaneError):
    """A service did not answer. The same call may succeed later."""


class StoppedError(Exception):
    """Work was abandoned on request."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """The end of a sentence about an unknown name."""
    names = list(choices)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"
