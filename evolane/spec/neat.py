"""The [neat] table: neat-python's own settings under their own names, and its config files."""

import configparser
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from evolane.errors import InputError, suggest
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS
from evolane.reading import read_text
from evolane.spec.base import Share, Table

NonNegative = Annotated[float, Field(ge=0)]

_PARTS: dict[str, Any] = {
    "init_mean": float,
    "init_stdev": NonNegative,
    "init_type": Literal["gaussian", "gauss", "normal", "uniform"],
    "mutate_rate": Share,
    "mutate_power": NonNegative,
    "replace_rate": Share,
    "min_value": float,
    "max_value": float,
}
NUMBER_GENES = {
    "weight": (0.0, 0.3, "gaussian", 0.8, 0.05, 0.0, -30.0, 30.0),
    "bias": (0.0, 0.3, "gaussian", 0.8, 0.05, 0.0, -30.0, 30.0),
    "response": (1.0, 0.0, "gaussian", 0.0, 0.0, 0.0, -30.0, 30.0),
}
_NUMBER_FIELDS: dict[str, Any] = {
    f"{gene}_{part}": (kind, default)
    for gene, defaults in NUMBER_GENES.items()
    for (part, kind), default in zip(_PARTS.items(), defaults, strict=True)
}
_NumberGenes: Any = create_model("_NumberGenes", __base__=Table, **_NUMBER_FIELDS)

_WIRINGS = ("unconnected", "fs_neat", "fs_neat_nohidden", "fs_neat_hidden")
_WIRINGS_FULL = ("full", "full_direct", "full_nodirect")
_WIRINGS_PARTIAL = ("partial", "partial_direct", "partial_nodirect")

SECTIONS = {
    "NEAT": (
        "pop_size",
        "fitness_criterion",
        "fitness_threshold",
        "no_fitness_termination",
        "reset_on_extinction",
        "seed",
    ),
    "DefaultSpeciesSet": ("compatibility_threshold",),
    "DefaultStagnation": ("species_fitness_func", "max_stagnation", "species_elitism"),
    "DefaultReproduction": ("elitism", "survival_threshold", "min_species_size"),
}

# What a config file means by leaving a setting out, where that is not evolane's default.
_LIBRARY_DEFAULTS = {
    "target_species": 0,
    "final_mutation_share": 1.0,
    "no_fitness_termination": False,
    "initial_connection": "unconnected",
    "activation_default": "random",
    "aggregation_default": "random",
    "species_fitness_func": "mean",
    "max_stagnation": 15,
    "species_elitism": 0,
    "elitism": 0,
    "survival_threshold": 0.2,
    "min_species_size": 1,
}


class NeatSpec(_NumberGenes):
    pop_size: int = Field(128, ge=2, le=10_000)
    # evolane's own: the compatibility threshold is steered toward this many. 0 leaves it fixed.
    target_species: int = Field(3, ge=0, le=1000)
    # evolane's own: mutation powers fall geometrically to this share, over this many generations.
    final_mutation_share: float = Field(0.25, gt=0, le=1)
    annealing_generations: int = Field(150, ge=1)
    compatibility_threshold: float = Field(0.5, gt=0)
    compatibility_disjoint_coefficient: NonNegative = 1.0
    compatibility_weight_coefficient: NonNegative = 0.5
    species_fitness_func: Literal["max", "min", "mean", "median", "median2"] = "mean"
    max_stagnation: int = Field(30, ge=1)
    species_elitism: int = Field(2, ge=0)
    elitism: int = Field(2, ge=0)
    survival_threshold: Share = 0.2
    min_species_size: int = Field(2, ge=1)
    reset_on_extinction: bool = False
    no_fitness_termination: bool = True
    fitness_criterion: Literal["max", "min", "mean"] = "max"
    fitness_threshold: float = Field(300.0, allow_inf_nan=True)

    # The task decides these two. If they are given, they must agree with it.
    num_inputs: int | None = None
    num_outputs: int | None = None
    num_hidden: int = Field(0, ge=0, le=1000)
    feed_forward: bool = True
    initial_connection: str = "full_direct"
    conn_add_prob: Share = 0.1
    conn_delete_prob: Share = 0.005
    node_add_prob: Share = 0.01
    node_delete_prob: Share = 0.005
    single_structural_mutation: bool = False
    structural_mutation_surer: bool | Literal["default"] = "default"
    enabled_default: bool | Literal["random", "none"] = True
    enabled_mutate_rate: Share = 0.0
    enabled_rate_to_true_add: Share = 0.0
    enabled_rate_to_false_add: Share = 0.0
    activation_default: str = "tanh"
    activation_options: str = "tanh"
    activation_mutate_rate: Share = 0.0
    aggregation_default: str = "sum"
    aggregation_options: str = "sum"
    aggregation_mutate_rate: Share = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for gene in NUMBER_GENES:
            if getattr(self, f"{gene}_min_value") > getattr(self, f"{gene}_max_value"):
                raise ValueError(f"neat.{gene}_min_value is above neat.{gene}_max_value")
        for gene, known in (("activation", ACTIVATIONS), ("aggregation", AGGREGATIONS)):
            options = getattr(self, f"{gene}_options").split()
            for name in options or [""]:
                if name not in known:
                    raise ValueError(f"neat.{gene}_options has {name!r}; {suggest(name, known)}")
            if getattr(self, f"{gene}_default") not in (*options, "random", "none"):
                raise ValueError(f"neat.{gene}_default must be random or in neat.{gene}_options")
        if max(self.elitism, self.min_species_size) > self.pop_size:
            raise ValueError("neat.elitism and neat.min_species_size cannot exceed neat.pop_size")
        if not _is_wiring(self.initial_connection):
            raise ValueError(
                f"neat.initial_connection is {self.initial_connection!r}, but should be one of "
                f"{', '.join(_WIRINGS + _WIRINGS_FULL)}, or a share such as 'partial_direct 0.5'"
            )
        return self


def _is_wiring(text: str) -> bool:
    try:
        kind, share = text.split()
        return kind in _WIRINGS_PARTIAL and 0 <= float(share) <= 1
    except ValueError:
        return text in _WIRINGS + _WIRINGS_FULL


def read_neat_config(path: Path) -> dict[str, Any]:
    """A neat-python config file as the part of a spec that means the same."""
    parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(read_text(path), str(path))
        sections = {name.lower(): dict(parser[name]) for name in parser.sections()}
    except configparser.Error as error:
        raise InputError(
            f"{path} is not a neat-python config: {' '.join(str(error).split())}"
        ) from error
    # The genome's section is named after its class, which users often replace.
    genome = next((name for name in parser.sections() if "num_inputs" in parser[name]), None)
    if genome is None or "neat" not in sections:
        raise InputError(f"{path} needs a [NEAT] section, and a genome section with num_inputs")

    # neat-python passes over keys that it does not know in this section, and in no other.
    origin = {key: genome for key in parser[genome] if key in NeatSpec.model_fields}
    for name, keys in SECTIONS.items():
        for key in sections.get(name.lower(), {}):
            if key not in keys and key not in parser.defaults():
                raise InputError(f"{path} [{name}] has an unknown key {key}; {suggest(key, keys)}")
            origin |= {key: name} if key in keys else {}
    given = {
        key: " ".join(sections[name.lower()][key].strip("\"'").lower().split())
        for key, name in origin.items()
    }
    seed = given.pop("seed", "none")
    try:
        settings = NeatSpec.checked(_LIBRARY_DEFAULTS | given, prefix="neat.").model_dump()
    except InputError as error:
        key = str(error).split()[0].removeprefix("neat.")
        raise InputError(f"{path} [{origin.get(key, genome)}]: {error}") from error
    layer = {"neat": settings, "evolution": {"scouts": 0}}
    return layer | ({} if seed == "none" else {"seed": seed})
