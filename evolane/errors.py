"""Faults that reach the user as one sentence. `evolane.rpc` carries them between processes."""

import difflib
from collections.abc import Collection, Iterable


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


def nearest_hint(name: str, choices: Iterable[str]) -> str:
    """What to add to a sentence about an unknown name. Empty if no choice is like it."""
    names = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.lower()[:200], names, n=1)
    return f"; did you mean {names[nearest[0]]}?" if nearest else ""


def suggest(name: str, choices: Collection[str], otherwise: str = "") -> str:
    """The end of a sentence about an unknown name."""
    hint = nearest_hint(name, choices).removeprefix("; ")
    return hint or otherwise or f"choose from {', '.join(choices)}"
