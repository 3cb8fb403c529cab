"""What a policy must look like to fit a task."""

from dataclasses import dataclass

from evolane.policy.format import Doubles
from evolane.rpc.arrays import from_message
from evolane.v1.env_pb2 import DescribeResponse


@dataclass(frozen=True)
class Interface:
    shift: Doubles
    scale: Doubles
    outputs: int

    @classmethod
    def of(cls, task: DescribeResponse) -> "Interface":
        shift, scale = (
            from_message(task.input_shift, "shift"),
            from_message(task.input_scale, "scale"),
        )
        return cls(shift, scale, task.action_size)

    @property
    def inputs(self) -> int:
        return len(self.shift)
