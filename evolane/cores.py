"""How many cores this process may use."""

from joblib import cpu_count


def allowed_cores() -> int:
    """Heeds affinity and container quotas, which the libraries' own defaults ignore."""
    return int(cpu_count())
