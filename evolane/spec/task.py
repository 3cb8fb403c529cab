"""The [task] table, which is also the env service's `Task` message."""

from typing import Literal

from pydantic import Field

from evolane.spec.base import Table
from evolane.walker import TIME_LIMIT

FALL_PENALTY = 100.0


class TaskSpec(Table):
    name: Literal["walker"] = "walker"
    input: Literal["sensors", "sensors14", "frames128", "frames32", "encoder"] = "sensors"
    reward: Literal["dense", "sparse"] = "dense"
    engine: Literal["lanes", "stock"] = "lanes"
    max_steps: int = Field(TIME_LIMIT, ge=1, le=3200)
    stall_steps: int = Field(0, ge=0, le=3200)
    sparse_start: float = Field(10.0, ge=5, le=85)
    fall_penalty: float = Field(FALL_PENALTY, ge=0, le=500)
    observation_noise: float = Field(0.0, ge=0, le=10)

    def for_validation(self) -> "TaskSpec":
        """Without what only shapes training."""
        return self.changed(fall_penalty=FALL_PENALTY, observation_noise=0.0)

    def for_scoring(self) -> "TaskSpec":
        return self.for_validation().changed(engine="stock", stall_steps=0)
