"""Frames with their true state, in one .npz file that is read a clip at a time.

An episode belongs to one split, and is cut into clips. `frames-N` holds clip N, deflated. `clips`
has a row for each, and `states` has the 14 values of every frame, in the same order.
"""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.files import check_format, header_array, naming_damage, read_member, replacing
from evolane.walker import STATE_NAMES

TRAIN, VALIDATION, TEST = range(3)
SPLITS = ("train", "validation", "test")
CLIP_FRAMES = 16

_FORWARD_SPEED = STATE_NAMES.index("horizontal velocity")
_METRES_PER_STEP = 1 / 6  # at a reading of 1

_CLIP = np.dtype(
    [
        ("episode", "i8"),
        ("step", "i4"),
        ("length", "i4"),
        ("split", "u1"),
        ("stock", "?"),
        ("random", "?"),
    ]
)


class DatasetWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._clips: list[tuple[Any, ...]] = []
        self._states: list[NDArray[np.float32]] = []

    def _write(self, name: str, array: NDArray[Any]) -> None:
        with self._archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)

    def add(
        self,
        frames: NDArray[np.uint8],
        states: NDArray[np.float32],
        split: int,
        stock: bool,
        random: bool,
    ) -> None:
        for step in range(0, len(frames), CLIP_FRAMES):
            clip = frames[step : step + CLIP_FRAMES]
            self._write(f"frames-{len(self._clips)}", clip)
            self._clips.append((len(self._states), step, len(clip), split, stock, random))
        self._states.append(states.copy())

    def finish(self) -> None:
        self._write("clips", np.array(self._clips, _CLIP))
        self._write("states", np.concatenate(self._states))
        self._write("header", header_array({}))


@contextmanager
def writing_dataset(path: Path) -> Iterator[DatasetWriter]:
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        yield (writer := DatasetWriter(archive))
        writer.finish()


class Dataset:
    def __init__(self, path: Path) -> None:
        try:
            with naming_damage("the dataset"):
                self._archive = zipfile.ZipFile(path)
                header = json.loads(self._read("header").tobytes())
        except FileNotFoundError as error:
            raise InputError(f"the job {path.parent.name} has no dataset") from error
        check_format(header, "the dataset")
        self.clips, self.states = self._read("clips"), self._read("states")
        self._starts = np.r_[0, np.cumsum(self.clips["length"])]

    def _read(self, name: str) -> NDArray[Any]:
        return read_member(self._archive, name)

    def close(self) -> None:
        self._archive.close()

    def clips_in(self, split: int) -> NDArray[np.intp]:
        found = np.flatnonzero(self.clips["split"] == split)
        if not len(found):
            raise InputError(f"the dataset has no {SPLITS[split]} frames; collect more")
        return found

    def states_in(self, split: int) -> NDArray[np.float32]:
        return self.states.compress(
            np.repeat(self.clips["split"] == split, self.clips["length"]), 0
        )

    def travelled(self) -> NDArray[np.float32]:
        """Each frame's metres from its episode's start, to about 5 cm in 400 steps."""
        total = np.cumsum(self.states[:, _FORWARD_SPEED], dtype=float) * _METRES_PER_STEP
        first = self._starts[:-1] - self.clips["step"]
        return np.asarray(total - np.repeat(total[first], self.clips["length"]), np.float32)

    def rows(self, clip: int) -> NDArray[np.intp]:
        """Where a clip's frames stand in `states`."""
        return np.arange(self._starts[clip], self._starts[clip + 1])

    def read(self, clip: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return self._read(f"frames-{clip}"), self.states[self.rows(clip)]

    def summary(self) -> list[dict[str, Any]]:
        rows = []
        for split, name in enumerate(SPLITS):
            clips = self.clips[self.clips["split"] == split]
            rows.append(
                {
                    "split": name,
                    "episodes": int((clips["step"] == 0).sum()),
                    "frames": int(clips["length"].sum()),
                    "stock frames": int(clips["length"][clips["stock"]].sum()),
                    "random frames": int(clips["length"][clips["random"]].sum()),
                }
            )
        return rows
