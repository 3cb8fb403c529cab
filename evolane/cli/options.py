"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"


Figures = Annotated[
    FigureFormat, Option(case_sensitive=False, help="The format of the report's figure files.")
]
Seed = Annotated[int | None, Option(help="The seed of all random choices.")]
Out = Annotated[Path | None, Option(help="A new or empty folder. Default: one in runs/.")]
Minutes = Annotated[float | None, Option(help="Stop training after this long; scoring follows.")]
Generations = Annotated[int | None, Option(help="Stop after this many generations or intervals.")]
Steps = Annotated[int | None, Option(help="Stop after this many steps.")]
Track = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="For the car: circuit1 to 3, random-SEED, or a CSV file."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
_SERVER = "A running service, as HOST:PORT, or HOST for its usual ports. Repeatable."
Server = Annotated[list[str] | None, Option(metavar="ADDR", help=_SERVER)]
RequiredServer = Annotated[list[str], Option(metavar="ADDR", help=_SERVER)]
Detach = Annotated[bool, Option("--detach", help="With --server: print the run's id, and return.")]
Imports = Annotated[
    list[str] | None,
    Option("--import", metavar="MODULE", help="Registers your own environments. Repeatable."),
]
Device = Annotated[
    DeviceName, Option(case_sensitive=False, help="Where local services run encoders and RL.")
]
Replicas = Annotated[
    int | None, Option(min=1, max=64, help="Local env processes. Default: one a core, up to 4.")
]


def as_settings(settings: list[str] | None, flags: dict[str, object]) -> list[str]:
    """`--set` values, then the flags that are short for a setting."""
    return [*(settings or []), *(f"{key}={v}" for key, v in flags.items() if v is not None)]
