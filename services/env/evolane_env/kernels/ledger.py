"""The running totals of a batch of episodes, whatever the task."""

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.jit import inline

ENDINGS = ("idle", "running", "fell", "crashed", "finished", "timed_out", "stalled", "diverged")
IDLE, RUNNING, FELL, CRASHED, FINISHED, TIMED_OUT, STALLED, DIVERGED = range(len(ENDINGS))

# The columns of a ledger, which is float64 [world, column].
STATE, STEPS, REWARD, RETURN, DENSE_RETURN, SHAPING, MARKS, RECORD, RECORD_STEP = range(9)
COLUMNS = 9


@inline
def keep_time(
    own: NDArray[np.float64], reached: float, margin: float, max_steps: int, stall_steps: int
) -> None:
    """Count a step, and truncate. Only `margin` beyond the record counts as not stalling."""
    own[STEPS] += 1
    if reached > own[RECORD] + margin:
        own[RECORD], own[RECORD_STEP] = reached, own[STEPS]
    if own[STEPS] >= max_steps:
        own[STATE] = TIMED_OUT
    elif stall_steps and own[STEPS] - own[RECORD_STEP] >= stall_steps:
        own[STATE] = STALLED
