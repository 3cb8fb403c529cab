"""Files that are whole or absent, and never pickled."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError

Arrays = dict[str, NDArray[Any]]

FORMAT = 1
MAX_ARCHIVE_BYTES = 2**30
_ARCHIVE_FAULTS = (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)


@contextmanager
def replacing(path: Path, keep_as: Path | None = None) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is complete."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keep_as and path.exists():
            path.replace(keep_as)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_format(header: Mapping[str, Any], name: object) -> None:
    if header.get("format") != FORMAT:
        raise InputError(
            f"{name} has format {header.get('format')}, but this evolane reads format {FORMAT}"
        )


def header_array(header: Mapping[str, Any]) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps({"format": FORMAT, **header}).encode(), np.uint8)


def read_member(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _store(file: BinaryIO, header: Mapping[str, Any], arrays: Arrays) -> None:
    """An .npz file of the arrays, and of the header as JSON."""
    np.savez(file, allow_pickle=False, header=header_array(header), **arrays)


def encode_archive(header: Mapping[str, Any], arrays: Arrays) -> bytes:
    _store(buffer := io.BytesIO(), header, arrays)
    return buffer.getvalue()


def write_archive(
    path: Path, header: Mapping[str, Any], arrays: Arrays, keep_as: Path | None = None
) -> None:
    """Without a second copy in memory."""
    with replacing(path, keep_as) as file:
        _store(file, header, arrays)


@contextmanager
def naming_damage(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _ARCHIVE_FAULTS as error:
        raise InputError(f"{name} is damaged or not evolane's: {error}") from error


@contextmanager
def opened_archive(path: Path) -> Iterator[tuple[dict[str, Any], Mapping[str, NDArray[Any]]]]:
    """One of any size: an array is read when it is asked for."""
    with naming_damage(path.name), path.open("rb") as file:
        arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
        header = json.loads(arrays["header"].tobytes())
        check_format(header, path.name)
        yield header, arrays


def decode_archive(content: bytes, name: object) -> tuple[dict[str, Any], Arrays]:
    with naming_damage(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_ARCHIVE_BYTES} bytes")
        names = [member.removesuffix(".npy") for member in archive.namelist()]
        arrays = {name: read_member(archive, name) for name in names}
        header = json.loads(arrays.pop("header").tobytes())
    check_format(header, name)
    return header, arrays


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Undo `prefixed`, leaving out all other arrays."""
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}
