"""From a policy's outputs, which lie between -1 and 1, to a task's own actions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.rpc.arrays import from_message
from evolane.v1.env_pb2 import DescribeResponse


@dataclass(frozen=True)
class Actions:
    """Either the box from `low` to `high`, or the choice of the largest output."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]
    first_choice: int | None = None  # the action that output 0 stands for

    @classmethod
    def unit(cls, size: int) -> "Actions":
        return cls(np.full(size, -1, np.float32), np.ones(size, np.float32))

    @classmethod
    def of(cls, task: DescribeResponse) -> "Actions":
        low, high = from_message(task.action_low, "low"), from_message(task.action_high, "high")
        return cls(low, high, task.first_choice if task.HasField("first_choice") else None)

    @property
    def middle(self) -> NDArray[np.float64]:
        return np.asarray((self.high.astype(float) + self.low) / 2)

    @property
    def reach(self) -> NDArray[np.float64]:
        return np.asarray((self.high.astype(float) - self.low) / 2)

    def from_outputs(self, outputs: NDArray[np.float32]) -> NDArray[Any]:
        """[batch, outputs]. `policy_to_onnx` computes the same."""
        if self.first_choice is not None:
            return np.asarray(outputs.argmax(axis=1) + self.first_choice)
        return np.asarray(outputs * self.reach + self.middle, np.float32)
