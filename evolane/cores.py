"""How many cores this process may use."""

import os

from joblib import cpu_count


def allowed_cores() -> int:
    """Heeds affinity and container quotas, which the libraries' own defaults ignore."""
    return int(cpu_count())


def share_cores(pids: list[int], part: int, parts: int) -> None:
    """Keep processes to one of `parts` equal shares of our cores, where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        for pid in pids:
            os.sched_setaffinity(pid, cores[part % len(cores) :: parts])
