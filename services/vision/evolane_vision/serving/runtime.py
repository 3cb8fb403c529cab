"""ONNX Runtime sessions on a device that has been checked."""

from dataclasses import dataclass
from typing import Any

import onnxruntime

from evolane.errors import EvolaneError
from evolane.policy.frames import plain_frame_encoder

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Runtime:
    provider: str
    # On CUDA each new shape starts a search for algorithms, so batches are padded to these sizes.
    padded_sizes: tuple[int, ...] = ()

    def session(self, onnx: bytes) -> Any:
        options = onnxruntime.SessionOptions()
        # The batcher's threads divide the cores. A pool of the host's size would spin beside them.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # TF32's rounding error grows in a closed loop.
        provider = (CUDA, {"use_tf32": "0"}) if self.provider == CUDA else CPU
        session = onnxruntime.InferenceSession(onnx, options, [provider], enable_fallback=False)
        if (live := session.get_providers()[0]) != self.provider:
            raise EvolaneError(f"ONNX Runtime fell back from {self.provider} to {live}")
        return session

    def padded(self, count: int) -> int:
        return next((size for size in self.padded_sizes if size >= count), count)


def padded_sizes(max_batch: int) -> tuple[int, ...]:
    return (*(4**power for power in range(10) if 4**power < max_batch), max_batch)


def choose_runtime(device: str, max_batch: int) -> Runtime:
    if device == "cpu":
        return Runtime(CPU)
    cuda = Runtime(CUDA, padded_sizes(max_batch))
    try:
        if CUDA not in onnxruntime.get_available_providers():
            raise EvolaneError(
                f"this ONNX Runtime has no {CUDA}; install the gpu extra in place of cpu"
            )
        onnxruntime.preload_dlls()
        cuda.session(plain_frame_encoder(small=True))
    except Exception as error:  # ONNX Runtime's errors share no base class
        if device == "cuda":
            raise EvolaneError(f"cannot use cuda: {' '.join(str(error).split())}") from error
        return Runtime(CPU)
    return cuda
