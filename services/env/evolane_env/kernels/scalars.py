"""Helpers on single numbers. `lanes` has those on vectors."""

from evolane_env.kernels.jit import inline


@inline
def bounded(value: float, bound: float) -> float:
    """NaN stays NaN."""
    return -bound if value < -bound else bound if value > bound else value
