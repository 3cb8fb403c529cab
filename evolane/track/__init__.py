"""Circuits: the built-in ones, and users' CSV files."""

from functools import lru_cache

from evolane.errors import InputError
from evolane.track.circuits import built_in, is_built_in
from evolane.track.geometry import Track, build_track
from evolane.track.table import parse_track


@lru_cache(maxsize=4)  # every rollout names its track anew
def load_track(name: str, scale: float = 1.0, csv: bytes = b"") -> Track:
    """`csv` is the file's content, unless `name` is a built-in circuit. No file is opened."""
    if is_built_in(name):
        return build_track(built_in(name), scale, name)
    if not csv:
        raise InputError(f"the track {name[:100]!r} is not built in, and no content came with it")
    return build_track(parse_track(csv, name), scale, name)
