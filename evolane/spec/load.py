"""From a preset or file, and the command line's settings, to one checked spec."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from evolane.errors import InputError, suggest
from evolane.reading import read_text
from evolane.spec.base import Table, parse_toml
from evolane.spec.neat import read_neat_config
from evolane.spec.rl import library_defaults
from evolane.spec.run import RunSpec
from evolane.track.circuits import is_built_in

PRESETS = Path(__file__).parent.parent / "presets"
DEFAULT_ENCODER = PRESETS / "encoder.onnx"


class _Switch(Table):
    library_defaults: bool


def presets() -> dict[str, str]:
    """Each preset's name, and its first comment line."""
    paths = sorted(PRESETS.glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: read_text(path).splitlines()[0].removeprefix("# ") for path in paths}


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """`a.b=1` as nested tables. Values stay text, for the spec to convert, except lists."""
    tables: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise InputError(f"--set takes key=value, such as task.reward=sparse, not {setting!r}")
        value: Any = text.strip("\"'")
        if text.startswith("[") and text.endswith("]"):
            value = [item.strip(" \"'") for item in text[1:-1].split(",") if item.strip()]
        for part in reversed(key.split(".", 2)):
            value = {part: value}
        tables = merge(tables, value)
    return tables


def _expand(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Anchor a layer's paths to `folder`, and put the settings that it calls for beneath it."""
    for key in ("encoder", "start_from"):
        if isinstance(layer.get(key), str):
            layer[key] = str(folder / Path(layer[key]).expanduser())
    car = layer["task"].get("car") if isinstance(layer.get("task"), dict) else None
    if isinstance(car, dict) and isinstance(track := car.get("track"), str) and track:
        car["track"] = track if is_built_in(track) else str(folder / Path(track).expanduser())
    neat, rl = layer.get("neat"), layer.get("rl")
    if isinstance(rl, dict) and "library_defaults" in rl:
        switch = _Switch.checked({"library_defaults": rl.pop("library_defaults")}, prefix="rl.")
        layer = merge(library_defaults(), layer) if switch.library_defaults else layer
    if isinstance(neat, dict) and "config" in neat:
        return merge(read_neat_config(folder / Path(str(neat.pop("config"))).expanduser()), layer)
    return layer


def _read_preset(name: str) -> dict[str, Any]:
    if name not in presets():
        raise InputError(f"there is no preset {name!r}; {suggest(name, presets())}")
    return _read_file(PRESETS / f"{name}.toml")


def _read_file(path: Path) -> dict[str, Any]:
    layer = parse_toml(read_text(path), path)
    base = _read_preset(str(layer.pop("preset"))) if "preset" in layer else {}
    return merge(base | {"name": path.stem[:100]}, _expand(layer, path.parent))


def load_run_spec(source: str, settings: Iterable[str] = ()) -> RunSpec:
    path = Path(source)
    is_file = source not in presets() and (path.suffix.lower() == ".toml" or path.is_file())
    base = _read_file(path) if is_file else _read_preset(source)
    return RunSpec.checked(merge(base, _expand(parse_settings(settings), Path())))
