"""The [ga] table. The defaults are Kovalský's."""

from typing import Self

from pydantic import Field, model_validator

from evolane.spec.base import Share, Table
from evolane.spec.rl import Layers


class GaSpec(Table):
    hidden: Layers = [15, 15, 15]  # noqa: RUF012
    population: int = Field(50, ge=2, le=10_000)
    best: int = Field(8, ge=1)
    worst: int = Field(3, ge=0)
    children: int = Field(39, ge=0)
    mutation_rate: Share = 0.055
    mutation_share: Share = 0.14
    mutation_power: float = Field(1.0, ge=0)
    max_weight: float = Field(1.0, gt=0, le=100)
    initial_weight: float = Field(1.0, gt=0, le=100)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        for name in ("children", "worst"):
            if (total := self.best + getattr(self, name)) > self.population:
                raise ValueError(
                    f"ga.best and ga.{name} make {total}, but ga.population is {self.population}"
                )
        return self
