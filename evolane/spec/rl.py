"""The [rl], [sac] and [ppo] tables. The last two default to stable-baselines3's own settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evolane.spec.base import Share, Table
from evolane.spec.task import FALL_PENALTY

MAX_WORLDS = 4096
MAX_BATCH = 65_536

Layers = Annotated[list[Annotated[int, Field(ge=1, le=2048)]], Field(max_length=8)]
Activation = Literal["relu", "tanh"]


class RlSpec(Table):
    interval_steps: int = Field(10_000, ge=1)
    screening_episodes: int = Field(16, ge=1, le=1000)
    validation_episodes: int = Field(128, ge=1, le=10_000)
    random_shift: int = Field(0, ge=0, le=16)


class LearnerSpec(Table):
    """What SAC and PPO both have."""

    worlds: int = Field(1, ge=1, le=MAX_WORLDS)
    net_arch: Layers
    activation: Activation
    learning_rate: float = Field(3e-4, gt=0, le=1)
    final_rate_share: Share = 1.0
    decay_steps: int = Field(1_000_000, ge=1)
    gamma: Share = 0.99
    normalise_observations: bool = False
    normalise_rewards: bool = False

    def passed_on(self) -> dict[str, Any]:
        """The settings that the library's class takes as they are."""
        return self.model_dump(exclude=set(LearnerSpec.model_fields) - {"gamma"})


class SacSpec(LearnerSpec):
    net_arch: Layers = [256, 256]  # noqa: RUF012
    activation: Activation = "relu"
    buffer_size: int = Field(1_000_000, ge=1, le=10**10)
    learning_starts: int = Field(100, ge=0)
    batch_size: int = Field(256, ge=1, le=MAX_BATCH)
    tau: float = Field(0.005, gt=0, le=1)
    train_freq: int = Field(1, ge=1, le=10_000)
    gradient_steps: int = Field(1, ge=1, le=10_000)
    n_steps: int = Field(1, ge=1, le=100)
    ent_coef: float = Field(1.0, gt=0)
    learn_ent_coef: bool = True
    target_entropy: float | None = None

    def passed_on(self) -> dict[str, Any]:
        settings = super().passed_on()
        if settings.pop("learn_ent_coef"):
            settings["ent_coef"] = f"auto_{self.ent_coef}"
        return {name: value for name, value in settings.items() if value is not None}


class PpoSpec(LearnerSpec):
    net_arch: Layers = [64, 64]  # noqa: RUF012
    activation: Activation = "tanh"
    n_steps: int = Field(2048, ge=1, le=1_000_000)
    batch_size: int = Field(64, ge=2, le=MAX_BATCH)
    n_epochs: int = Field(10, ge=1, le=1000)
    gae_lambda: Share = 0.95
    clip_range: float = Field(0.2, gt=0)
    ent_coef: float = 0.0
    vf_coef: float = Field(0.5, ge=0)
    max_grad_norm: float = Field(0.5, gt=0)
    target_kl: float | None = Field(None, gt=0)
    log_std_init: float = Field(0.0, ge=-10, le=2)

    @model_validator(mode="after")
    def _has_advantages_to_normalise(self) -> Self:
        if self.worlds * self.n_steps < 2:
            raise ValueError("ppo.worlds times ppo.n_steps should be at least 2")
        return self

    def passed_on(self) -> dict[str, Any]:
        settings = super().passed_on()
        return settings | {"policy_kwargs": {"log_std_init": settings.pop("log_std_init")}}


def library_defaults() -> dict[str, Any]:
    """The part of a spec that takes back a preset's tuning and reward shaping."""
    return {
        "task": {"fall_penalty": FALL_PENALTY, "effort_weight": 1.0, "stall_steps": 0},
        "sac": SacSpec().model_dump(),
        "ppo": PpoSpec().model_dump(),
    }
