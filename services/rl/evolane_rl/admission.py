"""The rl service's own checks of a new run."""

import math
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import psutil

from evolane.errors import InputError
from evolane.policy.format import MAX_NODES
from evolane.policy.frames import plain_frame_encoder
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message
from evolane.spec.run import RunSpec
from evolane.training.admission import RunJobs
from evolane.v1.env_pb2 import DescribeResponse

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_TORCH_BYTES = 500 * 10**6
_FLOAT_BYTES = 4
_SCALARS = {"sac": 3, "ppo": 6}  # that the buffer keeps beside a step's observations and action


def memory_for_buffers() -> int:
    available = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return max((available if limit == "max" else min(available, int(limit))) - _TORCH_BYTES, 0)


def check_memory(spec: RunSpec, task: DescribeResponse) -> None:
    """The system hands out pages as they are first written, so a run would die hours later."""
    # SAC stores each observation twice, and PPO copies its own when it shuffles them.
    step_bytes = 2 * from_message(task.observation_low, "observation_low").nbytes
    step_bytes += _FLOAT_BYTES * (task.action_size + _SCALARS[spec.algorithm])
    if spec.algorithm == "sac":
        buffer, setting, steps = "replay", "sac.buffer_size", spec.sac.buffer_size
    else:
        buffer, setting = "rollout", "ppo.worlds times ppo.n_steps"
        steps = spec.ppo.worlds * spec.ppo.n_steps
    if steps * step_bytes > (available := memory_for_buffers()):
        raise InputError(
            f"the {buffer} buffer needs {steps * step_bytes / 1e9:,.1f} GB, but "
            f"{available / 1e9:,.1f} GB of memory are available; "
            f"lower {setting} from {steps:,} to less than {available // step_bytes:,}"
        )


class LearningJobs(RunJobs):
    trainer = "rl"
    module = "evolane_rl.job"

    def check(self, spec: RunSpec, task: DescribeResponse, files: Mapping[str, bytes]) -> None:
        if spec.algorithm == "sac" and task.HasField("first_choice"):
            raise InputError(
                f"{spec.task.name} has discrete actions, which SAC cannot take; use ppo"
            )
        check_memory(spec, task)
        nodes = sum(spec.learner.net_arch) + task.action_size
        if spec.learns_encoder:  # validation will need the vision service
            encoder = plain_frame_encoder(small=True)
            with closing(Rollouts(self.settings["env"], 1, encoder)) as rollouts:
                rollouts.describe(spec.champion_task)
        elif spec.learner.normalise_observations:
            nodes += math.prod(task.observation_shape)
        if nodes > MAX_NODES:
            raise InputError(
                f"the policy would have {nodes:,} nodes, and the limit is {MAX_NODES:,}; "
                f"narrow {spec.algorithm}.net_arch"
            )
