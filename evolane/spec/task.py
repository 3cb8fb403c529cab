"""The [task] table, which is also the env service's `Task` message."""

import difflib
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evolane import car as cars
from evolane import walker
from evolane.errors import nearest_hint
from evolane.spec.base import Table

FALL_PENALTY = 100.0

INPUTS = {
    "walker": ("sensors", "sensors14", "frames128", "frames32", "encoder"),
    "car": ("sensors", "rays", "pose"),
    "gymnasium": ("sensors",),
}
REWARDS = {
    "walker": ("dense", "sparse"),
    "car": ("progress", "distance", "checkpoints"),
    "gymnasium": ("dense",),
}
_SHAPING = {"stall_steps", "fall_penalty"}
_OWN_SETTINGS = {
    "walker": {"engine", "sparse_start", "effort_weight", *_SHAPING},
    "car": {"car", *_SHAPING},
    "gymnasium": set(),
}
_MAX_STEPS = {"walker": 3200, "car": cars.MAX_STEPS, "gymnasium": 100_000}
# Without the "module:" that would have Gymnasium import one.
_GYMNASIUM_ID = re.compile(r"([\w.-]+/)?[\w.-]+")


class CarSpec(Table):
    # A built-in name, or a path. The file travels beside the spec, as the encoder does.
    track: str = Field("circuit1", min_length=1, max_length=4096, coerce_numbers_to_str=True)
    scale: float = Field(1.0, gt=0, le=10_000)
    brakes: bool = True
    rays: list[Annotated[float, Field(ge=-180, le=180)]] = Field(
        [60.0, 30.0, 0.0, -30.0, -60.0], min_length=1, max_length=64
    )
    ray_length: float = Field(150.0, ge=1, le=1000)
    start: Literal["anywhere", "line", "turned"] = "anywhere"
    laps: int = Field(0, ge=0, le=1000)
    drop_below: float = Field(0.0, ge=0)
    drop_after_steps: int = Field(1000, ge=1, le=cars.MAX_STEPS)


class TaskSpec(Table):
    name: str = Field("walker", max_length=100)  # or car, or a Gymnasium id
    input: str = "sensors"
    reward: str = "dense"
    engine: Literal["lanes", "stock"] = "lanes"
    max_steps: int = Field(walker.TIME_LIMIT, ge=1)
    stall_steps: int = Field(0, ge=0, le=cars.MAX_STEPS)
    sparse_start: float = Field(10.0, ge=5, le=85)
    fall_penalty: float = Field(FALL_PENALTY, ge=0, le=500)
    effort_weight: float = Field(1.0, ge=0, le=100)
    observation_noise: float = Field(0.0, ge=0, le=10)
    car: CarSpec = Field(default_factory=CarSpec)

    @model_validator(mode="before")
    @classmethod
    def _with_its_tasks_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        name = str(values.get("name", "walker")).strip()
        if name.lower() == "car":
            return {"reward": "progress", "max_steps": cars.TIME_LIMIT, **values, "name": "car"}
        if name.lower() == "walker":
            return values | {"name": "walker"}
        return {"max_steps": _MAX_STEPS["gymnasium"], **values, "name": name}

    @classmethod
    def _is_choice(cls, key: str) -> bool:
        return key in ("input", "reward") or super()._is_choice(key)

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if not _GYMNASIUM_ID.fullmatch(self.name):
            raise ValueError(
                f"task.name is {self.name!r}, but should be walker, car or a Gymnasium id such as "
                "CartPole-v1; name a module of your own with --import"
            )
        if self.kind == "gymnasium" and (
            own := difflib.get_close_matches(self.name.lower(), ["walker", "car"], 1, 0.8)
        ):
            raise ValueError(f"task.name is {self.name!r}; did you mean {own[0]}?")
        for key, choices in (("input", INPUTS[self.kind]), ("reward", REWARDS[self.kind])):
            if (value := getattr(self, key)) not in choices:
                listed = " or ".join(", ".join(map(repr, choices)).rsplit(", ", 1))
                raise ValueError(
                    f"task.{key} is {value[:100]!r}, but for {self.title} should be {listed}"
                    f"{nearest_hint(value, choices)}"
                )
        if self.max_steps > (most := _MAX_STEPS[self.kind]):
            raise ValueError(f"task.max_steps is {self.max_steps}, but should be at most {most}")
        for key in self.model_dump(include=self._unused(), exclude_defaults=True):
            raise ValueError(f"task.{key} is set, but task.name is {self.name}, which has none")
        return self

    def _unused(self) -> set[str]:
        return set[str]().union(*_OWN_SETTINGS.values()) - _OWN_SETTINGS[self.kind]

    @property
    def kind(self) -> str:
        return self.name if self.name in ("walker", "car") else "gymnasium"

    @property
    def title(self) -> str:
        return self.name if self.kind == "gymnasium" else f"the {self.name}"

    @property
    def simulator(self) -> str:
        """lanes, car, or stock, which is Gymnasium's own Python."""
        return {"walker": self.engine, "car": "car", "gymnasium": "stock"}[self.kind]

    def unpunished(self) -> Self:
        return self if self.kind == "gymnasium" else self.changed(fall_penalty=0)

    def with_car(self, **values: Any) -> Self:
        return self.changed(car=self.car.model_dump() | values)

    def for_validation(self) -> Self:
        """Without what only shapes training."""
        task = self.changed(fall_penalty=FALL_PENALTY, effort_weight=1.0, observation_noise=0.0)
        return task.with_car(start="anywhere", drop_below=0)

    def for_scoring(self) -> Self:
        engine = "stock" if self.name == "walker" else self.engine
        return self.for_validation().changed(engine=engine, stall_steps=0)

    @property
    def input_names(self) -> tuple[str, ...]:
        """Empty where inputs are not known by name."""
        if self.name == "car":
            rays = (f"ray {angle:g}°" for angle in self.car.rays)
            return (*rays, *cars.EXTRA_INPUTS[self.input])
        if self.kind == "gymnasium":
            return ()
        known = {"sensors": walker.SENSOR_NAMES, "sensors14": walker.STATE_NAMES}
        return known.get(self.input, ())

    @property
    def action_names(self) -> tuple[str, ...]:
        """Empty for a Gymnasium task."""
        return {"walker": walker.ACTION_NAMES, "car": cars.ACTION_NAMES}.get(self.name, ())
