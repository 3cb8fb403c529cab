"""From a preset or file, and the command line's settings, to one checked spec."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from evolane import store
from evolane.errors import InputError, suggest
from evolane.reading import read_text
from evolane.spec.base import Table, merge, nest, parse_toml, plain_key
from evolane.spec.neat import read_neat_config
from evolane.spec.rl import library_defaults
from evolane.spec.run import RunSpec
from evolane.track.circuits import is_built_in

PRESETS = Path(__file__).parent.parent / "presets"
STUDIES = PRESETS / "studies"
DEFAULT_ENCODER = PRESETS / "encoder.onnx"


class _Switch(Table):
    library_defaults: bool


@cache
def presets(folder: Path = PRESETS) -> dict[str, str]:
    """Each preset's name, and its first comment line."""
    paths = sorted(folder.glob("[!_]*.toml"), key=lambda path: path.stem)
    return {path.stem: read_text(path).splitlines()[0].removeprefix("# ") for path in paths}


def locate(source: str, folder: Path = PRESETS) -> Path:
    """The file of a preset, or else the one that `source` names."""
    path = Path(source).expanduser()
    if (path / store.SPEC).is_file() and source not in presets(folder):
        raise InputError(f"{path} is a run's folder; resume it, or name its {store.SPEC}")
    if source not in presets(folder) and (path.suffix.lower() == ".toml" or path.is_file()):
        return path
    return _preset(source, folder)


def _preset(name: str, folder: Path = PRESETS) -> Path:
    """One whose name starts with _ is only a part of others."""
    files = {plain_key(path.stem): path for path in folder.glob("*.toml")}
    if path := files.get(plain_key(name)):
        return path
    verb, other = ("study", STUDIES) if folder == PRESETS else ("run", PRESETS)
    if name in presets(other):
        raise InputError(f"{name} is a preset of `evolane {verb}`")
    raise InputError(f"there is no preset {name!r}; {suggest(name, presets(folder))}")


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
        tables = merge(tables, nest({key: value}))
    return tables


def expand(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Anchor a layer's paths to `folder`, and put the settings that it calls for beneath it."""
    for key in ("encoder", "start_from"):
        if isinstance(layer.get(key), str | Path):
            layer[key] = str(folder / Path(layer[key]).expanduser())
    car = layer["task"].get("car") if isinstance(layer.get("task"), dict) else None
    if isinstance(car, dict) and isinstance(track := car.get("track"), str | Path) and track:
        car["track"] = track if is_built_in(str(track)) else str(folder / Path(track).expanduser())
    neat, rl = layer.get("neat"), layer.get("rl")
    if isinstance(rl, dict) and "library_defaults" in rl:
        switch = _Switch.checked({"library_defaults": rl.pop("library_defaults")}, prefix="rl.")
        layer = merge(library_defaults(), layer) if switch.library_defaults else layer
    if isinstance(neat, dict) and "config" in neat:
        return merge(read_neat_config(folder / Path(str(neat.pop("config"))).expanduser()), layer)
    return layer


def read_preset(name: str) -> dict[str, Any]:
    return _read_file(_preset(name))


def _read_file(path: Path) -> dict[str, Any]:
    layer = parse_toml(read_text(path), path)
    if not layer:
        raise InputError(f'{path} has no settings; begin with one such as preset = "walker-neat"')
    if layer.keys() & {"matrix", "block", "seeds"}:
        raise InputError(f"{path} has seeds or a matrix, so it is for `evolane study`")
    base = read_preset(str(layer.pop("preset"))) if "preset" in layer else {}
    return merge(base | {"name": path.stem[:100]}, expand(layer, path.parent))


def load_run_spec(source: str, settings: Iterable[str] | Mapping[str, Any] = ()) -> RunSpec:
    """`settings` are the command line's `key=value`, or values by their names."""
    layer = nest(settings) if isinstance(settings, Mapping) else parse_settings(settings)
    return RunSpec.checked(merge(_read_file(locate(source)), expand(layer, Path())))
