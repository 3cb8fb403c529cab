"""A loaded encoder, stepped one frame at a time.

Our own exports name two inner tensors, between which each frame is embedded on its own. Cutting
the graph there embeds a frame once instead of k times. For any other model, a frame is its own
embedding.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx.utils import Extractor

from evolane.errors import EvolaneError, InputError
from evolane.walker import FRAME_SIZE
from evolane_vision.serving.inspection import inspect
from evolane_vision.serving.runtime import CPU, Runtime

PLANES = "evolane.planes"
EMBEDDINGS = "evolane.embeddings"
LATENT = "evolane.latent"  # a metadata key: the features are a code, whatever their number
MAX_FEATURES = FRAME_SIZE**2

_CPU_SLICE = 16  # frames whose activations fit in a core's own cache

Bytes = NDArray[np.uint8]
Features = NDArray[np.float32]


class Model:
    def __init__(self, content: bytes, runtime: Runtime) -> None:
        model, self.frame_count = inspect(content)
        self.digest = hashlib.sha256(content).hexdigest()
        self.size = len(content)
        self.is_latent = any(entry.key == LATENT for entry in model.metadata_props)
        self.runtime = runtime
        self._embedder = None
        try:
            if {PLANES, EMBEDDINGS} <= {value.name for value in model.graph.value_info}:
                cut = Extractor(model).extract_model
                self._embedder = runtime.session(cut([PLANES], [EMBEDDINGS]).SerializeToString())
                content = cut([EMBEDDINGS], ["obs"]).SerializeToString()
            self._head = runtime.session(content)
            # A trial finds the sizes and any fault. On CUDA it is also the warm-up.
            for count in runtime.padded_sizes or (1, 3):
                blank = np.zeros((count, FRAME_SIZE, FRAME_SIZE), np.uint8)
                features, memory = self.step(blank, None, np.ones(count, bool))
        except EvolaneError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"the encoder does not run: {' '.join(str(error).split())}") from error
        self.feature_count, self.memory_bytes = features.shape[1], memory.shape[1]

    def embed(self, frames: Bytes) -> NDArray[Any]:
        """A row for each frame."""
        if self._embedder is None:
            return frames.reshape(len(frames), -1)
        size = _CPU_SLICE if self.runtime.provider == CPU else len(frames)
        slices = (frames[start : start + size, None] for start in range(0, len(frames), size))
        return np.concatenate([self._embedder.run(None, {PLANES: part})[0] for part in slices])

    def combine(self, windows: NDArray[Any]) -> Features:
        """From embeddings [episode, k, width]."""
        if self._embedder is None:
            feed = {"frames": windows.reshape(*windows.shape[:2], FRAME_SIZE, FRAME_SIZE)}
        else:
            feed = {EMBEDDINGS: windows.reshape(-1, windows.shape[2])}
        (features,) = self._head.run(["obs"], feed)
        shape = features.shape
        if (
            features.dtype != np.float32
            or len(shape) != 2
            or shape[0] != len(windows)
            or not 1 <= shape[1] <= MAX_FEATURES
        ):
            raise InputError(
                f"an encoder gives obs float32 [batch, n] with n up to {MAX_FEATURES}, but for a "
                f"batch of {len(windows)} this one gave {features.dtype} {list(shape)}"
            )
        return features  # type: ignore[no-any-return]

    def step(
        self, frames: Bytes, memory: Bytes | None, is_first: NDArray[np.bool_]
    ) -> tuple[Features, Bytes]:
        """Each episode's features, and its memory for the next step."""
        count = len(frames)
        if padding := self.runtime.padded(count) - count:
            frames = np.pad(frames, ((0, padding), (0, 0), (0, 0)))
        newest = self.embed(frames)
        windows = np.repeat(newest[:, None], self.frame_count, axis=1)
        if memory is not None and self.frame_count > 1:
            earlier = memory.view(newest.dtype).reshape(count, self.frame_count - 1, -1)
            going_on = np.flatnonzero(~is_first)
            windows[going_on, :-1] = earlier[going_on]
        kept = np.ascontiguousarray(windows[:count, 1:]).reshape(count, -1).view(np.uint8)
        return self.combine(windows)[:count], kept
