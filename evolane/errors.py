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


def suggest(name: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The end of a sentence about an unknown name."""
    names = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return f"did you mean {names[nearest[0]]}?"
    return otherwise or f"choose from {', '.join(names.values())}"
