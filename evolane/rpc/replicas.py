"""How many replicas a gRPC target names. gRPC balances over them, but does not tell."""

import socket
import time
from collections import Counter

_LISTS = ("unix:", "ipv4:", "ipv6:")
_FRESH_SECONDS = 2.0


class Replicas:
    """`fixed` overrides the count, as behind a proxy."""

    def __init__(self, target: str, fixed: int | None = None) -> None:
        listed = target.count(",") + 1 if target.startswith(_LISTS) else None
        self._known = fixed or listed
        self._host = target.removeprefix("dns:").rpartition("/")[2].rsplit(":", 1)[0].strip("[]")
        self._count, self._stale = 1, 0.0

    def __call__(self) -> int:
        if not self._known and time.monotonic() > self._stale:
            try:
                found = socket.getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
            except OSError:  # no replica is ready; the calls will say so
                found = []
            # One machine can have an address of each family.
            families = Counter(family for family, *_ in set(found))
            self._count = max(families.values(), default=self._count)
            self._stale = time.monotonic() + _FRESH_SECONDS
        return self._known or self._count
