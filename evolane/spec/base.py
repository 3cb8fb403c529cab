"""What all specs share: strict tables, TOML, and errors that name the setting."""

import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evolane.errors import InputError, suggest

Share = Annotated[float, Field(ge=0, le=1)]


def parse_toml(text: str, name: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        is_table = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{name}.") if is_table else {f"{prefix}{name}": value}
    return flat


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Tables, from dotted names and tables alike. A later setting overrides an earlier one."""
    tables: dict[str, Any] = {}
    for key, value in flatten(settings).items():
        for part in reversed(key.split(".", 2)):
            value = {part: value}
        tables = merge(tables, value)
    return tables


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0], prefix)) from error

    @classmethod
    def from_toml(cls, text: str) -> Self:
        return cls.checked(parse_toml(text, "the spec"))

    def _unused(self) -> set[str]:
        """Settings that the others leave without an effect."""
        return set()

    def in_effect(self) -> dict[str, Any]:
        return {
            name: value.in_effect() if isinstance(value, Table) else value
            for name, value in self
            if value is not None and name not in self._unused()
        }

    def flat(self) -> dict[str, Any]:
        """`in_effect`, under dotted names."""
        return flatten(self.in_effect())

    def to_toml(self) -> str:
        return tomli_w.dumps(self.in_effect())

    def changed(self, **values: Any) -> Self:
        return self.checked(self.model_dump() | values)

    @classmethod
    def dotted_keys(cls) -> list[str]:
        """Every setting's dotted name."""
        names = []
        for name, field in cls.model_fields.items():
            kind = field.annotation
            if isinstance(kind, type) and issubclass(kind, Table):
                names += [f"{name}.{key}" for key in kind.dotted_keys()]
            else:
                names.append(name)
        return names

    @classmethod
    def _explain(cls, fault: Mapping[str, Any], prefix: str) -> str:
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            elsewhere = [
                name for name in cls.dotted_keys() if name.split(".")[-1] == fault["loc"][-1]
            ]
            hint = f"did you mean {elsewhere[0]}?" if elsewhere else suggest(key, cls.dotted_keys())
            return f"unknown setting {prefix}{key}; {hint}"
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        wanted = "should be a table" if fault["type"] == "model_type" else fault["msg"]
        return (
            f"{prefix}{key} is {fault['input']!r}, but {wanted.replace('Input should', 'should')}"
        )
