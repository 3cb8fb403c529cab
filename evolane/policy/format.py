"""A policy as plain arrays.

Values are numbered inputs first, then nodes. An input is (observation - shift) * scale. A node is
activation(bias + response * aggregation(weight * value[source] over its links)). Feed-forward
nodes read earlier values of the same step; recurrent nodes read this step's inputs and the last
step's nodes. The action is value[outputs], clipped to [-1, 1].

All of it is float64, rounded to float32 at the end. The walker is chaotic, and this is what lets
the compiled evaluator and the ONNX export play the very same episode.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.files import Arrays, decode_archive, encode_archive
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS

Doubles = NDArray[np.float64]

# The columns of "sizes", and for each array its dtype and the column that gives its length.
INPUTS, NODES, LINKS, OUTPUTS, RECURRENT = range(5)
ARRAYS: dict[str, tuple[type, int]] = {
    "shift": (np.float64, INPUTS),
    "scale": (np.float64, INPUTS),
    "bias": (np.float64, NODES),
    "response": (np.float64, NODES),
    "activation": (np.int32, NODES),
    "aggregation": (np.int32, NODES),
    "link_count": (np.int32, NODES),
    "source": (np.int32, LINKS),
    "weight": (np.float64, LINKS),
    "outputs": (np.int32, OUTPUTS),
}
MAX_NODES = 10_000


@dataclass(frozen=True, eq=False)
class Policy:
    shift: Doubles
    scale: Doubles
    bias: Doubles
    response: Doubles
    activation: NDArray[np.int32]
    aggregation: NDArray[np.int32]
    link_count: NDArray[np.int32]
    source: NDArray[np.int32]  # ascending within each node
    weight: Doubles
    outputs: NDArray[np.int32]
    recurrent: bool = False

    @classmethod
    def of(cls, recurrent: bool = False, **values: Any) -> "Policy":
        arrays: Arrays = {name: np.asarray(v, ARRAYS[name][0]) for name, v in values.items()}
        return cls(recurrent=recurrent, **arrays)

    @property
    def inputs(self) -> int:
        return len(self.shift)

    @property
    def link_target(self) -> NDArray[np.intp]:
        """The node that each link feeds."""
        return np.repeat(np.arange(len(self.bias)), self.link_count)

    def check(self) -> None:
        """The compiled evaluator trusts all of this."""
        values = self.inputs + len(self.bias)
        if len(self.bias) > MAX_NODES:
            raise InputError(f"a policy has {len(self.bias)} nodes, and the limit is {MAX_NODES}")
        if not _within(self.activation, len(ACTIVATIONS)):
            raise InputError("a policy has an unknown activation")
        if not _within(self.aggregation, len(AGGREGATIONS)):
            raise InputError("a policy has an unknown aggregation")
        if not _within(self.link_count, values + 1) or self.link_count.sum() != len(self.source):
            raise InputError("a policy's link counts do not add up to its links")
        target = self.link_target
        readable = values if self.recurrent else self.inputs + target
        if not _within(self.source, readable) or not _within(self.outputs, values):
            raise InputError("a policy reads a value that it has not computed")
        if (np.diff(target * values + self.source) <= 0).any():
            raise InputError("a policy's links are not in ascending order of source")


def _within(indices: NDArray[np.int32], end: Any) -> bool:
    return bool(((indices >= 0) & (indices < end)).all())


def dense_policy(layers: Sequence[tuple[Doubles, Doubles, str]]) -> Policy:
    """From layers of (weights [out, in], biases [out], activation name)."""
    inputs = layers[0][0].shape[1]
    widths = [len(biases) for _, biases, _ in layers]
    starts = np.cumsum([0, inputs, *widths])
    return Policy.of(
        shift=np.zeros(inputs),
        scale=np.ones(inputs),
        bias=np.concatenate([biases for _, biases, _ in layers]),
        response=np.ones(sum(widths)),
        activation=np.repeat([ACTIVATIONS.index(name) for _, _, name in layers], widths),
        aggregation=np.full(sum(widths), AGGREGATIONS.index("sum")),
        link_count=np.repeat([inputs, *widths[:-1]], widths),
        source=np.concatenate(
            [np.tile(np.arange(starts[i], starts[i + 1]), n) for i, n in enumerate(widths)]
        ),
        weight=np.concatenate([weights.ravel() for weights, _, _ in layers]),
        outputs=np.arange(starts[-2], starts[-1]),
    )


def pack(policies: Sequence[Policy]) -> Arrays:
    """Several policies end to end, with a row of "sizes" for each."""
    sizes = [(p.inputs, len(p.bias), len(p.source), len(p.outputs), p.recurrent) for p in policies]
    arrays = {name: np.concatenate([getattr(p, name) for p in policies]) for name in ARRAYS}
    return {"sizes": np.array(sizes, np.int32), **arrays}


def offsets(sizes: NDArray[np.int32]) -> NDArray[np.int64]:
    """Where each policy starts in the packed arrays, with one more row for the end."""
    return np.cumsum(np.pad(sizes, ((1, 0), (0, 0))), axis=0, dtype=np.int64)


def unpack(arrays: Arrays) -> list[Policy]:
    if set(arrays) != {"sizes", *ARRAYS}:
        raise InputError(f"policies need exactly the arrays sizes, {', '.join(ARRAYS)}")
    sizes = arrays["sizes"]
    if sizes.dtype != np.int32 or sizes.shape[1:] != (5,) or not len(sizes) or sizes.min() < 0:
        raise InputError("the policies' sizes must be int32 [policies, 5], and none negative")
    starts = offsets(sizes).tolist()
    for name, (dtype, column) in ARRAYS.items():
        array, length = arrays[name], starts[-1][column]
        if array.dtype != dtype or array.shape != (length,):
            raise InputError(
                f"the policies' {name} is {array.dtype} {list(array.shape)}, "
                f"but their sizes call for {np.dtype(dtype)} [{length}]"
            )
    policies = []
    for start, end in pairwise(starts):
        own = {name: arrays[name][start[c] : end[c]] for name, (_, c) in ARRAYS.items()}
        policies.append(Policy(recurrent=end[RECURRENT] > start[RECURRENT], **own))
        policies[-1].check()
    return policies


def encode_policies(policies: Sequence[Policy]) -> bytes:
    return encode_archive({}, pack(policies))


def decode_policies(content: bytes, name: object) -> list[Policy]:
    return unpack(decode_archive(content, name)[1])
