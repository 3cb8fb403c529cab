"""The [cma] table."""

from pydantic import Field

from evolane.spec.base import Table
from evolane.spec.rl import Layers


class CmaSpec(Table):
    hidden: Layers = []  # noqa: RUF012
    population: int = Field(64, ge=4, le=10_000)
    sigma: float = Field(0.2, gt=0, le=100)
