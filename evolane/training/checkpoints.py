"""A run keeps its last two checkpoints, so that it can go on if the last one is damaged."""

import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evolane import store
from evolane.errors import InputError
from evolane.files import Arrays, naming_damage, write_archive

_log = logging.getLogger(__name__)


def save_checkpoint(folder: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    write_archive(folder / store.CHECKPOINT, header, arrays, folder / store.PREVIOUS_CHECKPOINT)


def _check_sums(path: Path) -> None:
    with naming_damage(path.name), zipfile.ZipFile(path) as archive:
        if member := archive.testzip():
            raise ValueError(f"{member} has a wrong checksum")


def whole_checkpoint(folder: Path) -> Path | None:
    """The newest one that is undamaged. None for a run that has not saved yet."""
    last, previous = folder / store.CHECKPOINT, folder / store.PREVIOUS_CHECKPOINT
    if last.exists():
        try:
            _check_sums(last)
        except InputError as error:
            if not previous.exists():
                raise
            _log.warning("%s; going on from %s", error, previous.name)
        else:
            return last
    if not previous.exists():
        return None
    _check_sums(previous)
    return previous
