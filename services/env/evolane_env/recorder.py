"""Keeps what a rollout was asked to record of one episode."""

import io
import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from evolane.rpc.arrays import put_array
from evolane.v1.env_pb2 import Episode, RolloutRequest
from evolane_env.cars import Cars
from evolane_env.walkers import Walkers
from evolane_env.worlds import Worlds

_STEPS_PER_VIDEO_FRAME = 2
_MAX_VIDEO_STEPS = 20_000


class _Video:
    def __init__(self, steps_per_second: float) -> None:
        import av  # slow to load, and most replicas never film

        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4")
        options = {"preset": "veryfast", "crf": "28", "threads": "1"}
        rate = math.ceil(steps_per_second / _STEPS_PER_VIDEO_FRAME)
        self._stream: Any = self._container.add_stream("h264", rate, options)
        self._to_frame = av.VideoFrame.from_ndarray
        self._is_sized = False

    def add(self, picture: NDArray[np.uint8]) -> None:
        if not self._is_sized:  # H.264 wants even sides, and the encoder scales to them
            self._stream.height, self._stream.width = (
                side + side % 2 for side in picture.shape[:2]
            )
            self._is_sized = True
        frame = self._to_frame(np.ascontiguousarray(picture), format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode())
        self._container.close()
        return self._file.getvalue()


class Recorder:
    def __init__(self, request: RolloutRequest, worlds: Worlds, index: int) -> None:
        self._request = request
        self._worlds = worlds
        self._index = index
        self._sensors: list[Any] = []
        self._frames: list[Any] = []
        self._trace: list[Any] = []
        self._video = _Video(worlds.steps_per_second) if request.record_video else None

    def capture(self) -> None:
        worlds, index = self._worlds, self._index
        if self._video and len(self._sensors) in range(0, _MAX_VIDEO_STEPS, _STEPS_PER_VIDEO_FRAME):
            self._video.add(worlds.picture(index))
        self._sensors.append(worlds.sensors[index].copy())
        if self._request.record_frames:
            self._frames.append(cast(Walkers, worlds).frames(np.array([index]))[0])
        if self._request.record_trace:
            self._trace.append(cast(Cars, worlds).trace(index))

    def attach(self, episode: Episode) -> None:
        if self._request.record_sensors:
            put_array(episode.sensors, np.stack(self._sensors))
        if self._request.record_frames:
            put_array(episode.frames, np.stack(self._frames))
        if self._request.record_trace:
            put_array(episode.trace, np.array(self._trace, np.float32))
        if self._video:
            episode.video = self._video.finish()
