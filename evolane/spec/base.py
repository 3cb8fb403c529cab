"""What all specs share: strict tables, TOML, and errors that name the setting."""

import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_origin

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evolane.errors import InputError, nearest_hint, suggest

Share = Annotated[float, Field(ge=0, le=1)]

_TOML_HINTS = (
    (r"[\u2018\u2019\u201c\u201d]", "; use straight quotes"),
    (r"\xa0", "; it has a no-break space"),
    (r'"[^"]*\\', "; put a path with backslashes in single quotes"),
    (r"=\s*(True|False|TRUE|FALSE)\b", "; write true and false in lower case"),
    (r"=\s*-?\d+,\d", "; write numbers with a decimal point, and no commas"),
    (r"=\s*[A-Za-z]", "; put text in quotes"),
    (r"^[\w.]+\s*:", "; write key = value"),
)


def plain_key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _with_plain_keys(value: Any, name: object) -> Any:
    if isinstance(value, list):
        return [_with_plain_keys(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        if plain_key(key) in table:
            raise InputError(f"{name} has {key} twice, spelt in two ways")
        table[plain_key(key)] = _with_plain_keys(item, name)
    return table


def parse_toml(text: str, name: object) -> dict[str, Any]:
    try:
        return dict(_with_plain_keys(tomllib.loads(text), name))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        where = re.search(r"at line (\d+)", str(error))
        lines = text.rstrip().split("\n")
        line = lines[min(int(where[1]), len(lines)) - 1 if where else -1].strip()[:80]
        hint = next((hint for sign, hint in _TOML_HINTS if re.search(sign, line)), "")
        raise InputError(f"{name} is not valid TOML: {error}: {line!a}{hint}") from error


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
        for part in reversed(plain_key(key).split(".", 2)):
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

    @model_validator(mode="before")
    @classmethod
    def _with_plain_choices(cls, values: Any) -> Any:
        """A choice such as an algorithm may be typed in any letter case."""
        if not isinstance(values, dict):
            return values
        return {
            key: value.strip().lower() if isinstance(value, str) and cls._is_choice(key) else value
            for key, value in values.items()
        }

    @classmethod
    def _is_choice(cls, key: str) -> bool:
        return key in cls.model_fields and get_origin(cls.model_fields[key].annotation) is Literal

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
        wanted = re.sub("^(Input|String|List) should", "should", wanted)
        given, hint = repr(fault["input"])[:200], ""
        if fault["type"] == "literal_error":
            hint = nearest_hint(str(fault["input"]), re.findall(r"'(\w+)'", wanted))
        return f"{prefix}{key} is {given}, but {wanted}{hint}"
