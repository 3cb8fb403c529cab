"""A spec as a stable-baselines3 model."""

from typing import Any

import numpy as np
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from evolane.spec.run import RunSpec
from evolane_rl.frames import FrameReader

Model = SAC | PPO

# The library measures progress toward a total. With a fixed one, a resumed schedule is the same.
HORIZON = 2**50

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_ADAM_EPSILON = {"sac": 1e-8, "ppo": 1e-5}  # the library's, which it drops if given any option


def library_seed(*numbers: int) -> int:
    """NumPy's global generator takes only 32 bits."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


def build_model(spec: RunSpec, env: VecEnv, device: str) -> Model:
    learner = spec.learner
    normalises_observations = learner.normalise_observations and not spec.learns_encoder
    if normalises_observations or learner.normalise_rewards:
        env = VecNormalize(
            env,
            norm_obs=normalises_observations,
            norm_reward=learner.normalise_rewards,
            gamma=learner.gamma,
        )
    settings = learner.passed_on()
    policy: dict[str, Any] = settings.pop("policy_kwargs", {}) | {
        "net_arch": learner.net_arch,
        "activation_fn": _ACTIVATIONS[learner.activation],
        "optimizer_kwargs": {"fused": True, "eps": _ADAM_EPSILON[spec.algorithm]},
    }
    if spec.learns_encoder:
        policy["features_extractor_class"] = FrameReader
        policy["features_extractor_kwargs"] = {"random_shift": spec.rl.random_shift}
    rate = learner.learning_rate
    return (SAC if spec.algorithm == "sac" else PPO)(
        "MlpPolicy",
        env,
        LinearSchedule(rate, rate * learner.final_rate_share, learner.decay_steps / HORIZON),
        policy_kwargs=policy,
        seed=library_seed(spec.seed),
        device=device,
        **settings,
    )
