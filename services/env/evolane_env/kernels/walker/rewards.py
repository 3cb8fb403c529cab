"""The walker's rewards and endings, for both engines."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.jit import kernel
from evolane_env.kernels.ledger import (
    DENSE_RETURN,
    FELL,
    FINISHED,
    MARKS,
    RETURN,
    REWARD,
    RUNNING,
    SHAPING,
    STATE,
    keep_time,
)
from evolane_env.kernels.walker.model import FINISH_X, MOTOR_TORQUE, PIXELS_PER_METRE

_GYMNASIUM_FALL = -100.0
_MARK_SPACING = 5.0
_PROGRESS = 0.1  # metres beyond the record that count as not stalling


@kernel
def shaping(x: float, angle: float) -> float:
    return 130 * x / PIXELS_PER_METRE - 5 * abs(angle)


@kernel
def book_step(
    ledger: NDArray[np.float64],
    actions: NDArray[np.float32],
    sensors: NDArray[np.float32],
    hulls: NDArray[np.float32],
    rules: tuple[Any, ...],
) -> int:
    """Enter one step for each running world. Returns how many worlds have ended."""
    sparse, sparse_start, fall_penalty, effort_weight, max_steps, stall_steps = rules
    ended = 0
    for world in range(len(ledger)):
        own = ledger[world]
        if own[STATE] == RUNNING:
            x = float(hulls[world, 0])
            keep_time(own, x, _PROGRESS, max_steps, stall_steps)

            potential = shaping(x, float(sensors[world, 0]))
            dense, effort = potential - own[SHAPING], 0.0
            own[SHAPING] = potential
            for motor in range(actions.shape[1]):
                cost = 0.00035 * MOTOR_TORQUE * min(abs(actions[world, motor]), 1.0)
                dense, effort = dense - cost, effort + cost
            marks = max(math.ceil((x - sparse_start) / _MARK_SPACING), own[MARKS])
            reward = marks - own[MARKS] if sparse else dense - (effort_weight - 1) * effort
            own[MARKS] = marks

            if hulls[world, 1] > 0 or x < 0:
                own[STATE], dense, reward = FELL, _GYMNASIUM_FALL, -fall_penalty
            elif x > FINISH_X:
                own[STATE] = FINISHED
            own[REWARD] = reward
            own[RETURN] += reward
            own[DENSE_RETURN] += dense
        ended += own[STATE] > RUNNING
    return ended
