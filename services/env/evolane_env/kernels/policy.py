"""Evaluates the policies of `evolane.policy.format`, a different one in each world."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.policy.format import INPUTS, LINKS, NODES, OUTPUTS, RECURRENT
from evolane.policy.functions import (
    ACTIVATIONS,
    AGGREGATIONS,
    LELU_SLOPE,
    SELU_ALPHA,
    SELU_SCALE,
    TANH_GAIN,
)
from evolane_env.kernels.jit import inline, kernel, reordering_stage, stage
from evolane_env.kernels.ledger import DIVERGED, RUNNING, STATE

Doubles = NDArray[np.float64]

TANH, SIGMOID, RELU, IDENTITY, CLAMPED, SIN, GAUSS, ELU, LELU = range(9)
SELU, SOFTPLUS, INV, LOG, EXP, ABS, HAT, SQUARE, CUBE = range(9, len(ACTIVATIONS))
SUM, MEAN, PRODUCT, MAX, MIN, MAXABS, MEDIAN = range(len(AGGREGATIONS))


@inline
def _bounded(z: float, bound: float) -> float:
    return -bound if z < -bound else bound if z > bound else z


@inline
def _activate(kind: int, z: float) -> float:
    if kind == TANH:
        return 1 - 2 / (math.exp(2 * _bounded(TANH_GAIN * z, 60.0)) + 1)
    if kind == SIGMOID:
        return 1 / (1 + math.exp(-_bounded(5 * z, 60.0)))
    if kind == RELU:
        return 0.0 if z < 0 else z
    if kind == CLAMPED:
        return _bounded(z, 1.0)
    if kind == SIN:
        return math.sin(_bounded(5 * z, 60.0))
    if kind == GAUSS:
        return math.exp(-5 * _bounded(z, 3.4) ** 2)
    if kind == ELU:
        return z if z > 0 else math.exp(z) - 1
    if kind == LELU:
        return z if z > 0 else LELU_SLOPE * z
    if kind == SELU:
        return SELU_SCALE * (z if z > 0 else SELU_ALPHA * (math.exp(z) - 1))
    if kind == SOFTPLUS:
        return 0.2 * math.log(1 + math.exp(_bounded(5 * z, 60.0)))
    if kind == INV:
        return 0.0 if z == 0 else 1 / z
    if kind == LOG:
        return math.log(1e-7 if z < 1e-7 else z)
    if kind == EXP:
        return math.exp(_bounded(z, 60.0))
    if kind == ABS:
        return abs(z)
    if kind == HAT:
        return 0.0 if abs(z) > 1 else 1 - abs(z)
    if kind == SQUARE:
        return z * z
    if kind == CUBE:
        return z * z * z
    return z


@reordering_stage
def _sum(values: Doubles, sources: NDArray[np.int32], weights: Doubles) -> float:
    total, count = 0.0, len(sources)
    if sources[count - 1] - sources[0] == count - 1:  # a dense layer, which needs no look-ups
        run = values[sources[0] :]
        for i in range(count):
            total += weights[i] * run[i]
    else:
        for i in range(count):
            total += weights[i] * values[np.uint32(sources[i])]
    return total


@stage
def _aggregate(kind: int, values: Doubles, sources: NDArray[np.int32], weights: Doubles) -> float:
    count = len(sources)
    if count == 0:
        return 1.0 if kind == PRODUCT else 0.0
    if kind in (SUM, MEAN):
        return _sum(values, sources, weights) / (count if kind == MEAN else 1)
    result = 0.0 if kind == MEDIAN else weights[0] * values[sources[0]]
    for i in range(0 if kind == MEDIAN else 1, count):
        term = weights[i] * values[sources[i]]
        if kind == PRODUCT:
            result *= term
        elif kind == MEDIAN:
            rank = 0
            for j in range(count):
                other = weights[j] * values[sources[j]]
                rank += other < term or (other == term and j < i)
            result += 0.5 * term if rank == (count - 1) // 2 else 0.0
            result += 0.5 * term if rank == count // 2 else 0.0
        elif (
            term > result
            if kind == MAX
            else term < result
            if kind == MIN
            else abs(term) > abs(result)
        ):
            result = term
    return result


@kernel
def choose_actions(
    packed: tuple[Any, ...],
    assigned: NDArray[np.int64],
    observations: NDArray[np.float32],
    memory: Doubles,
    ledger: Doubles,
    actions: NDArray[np.float32],
) -> None:
    """`packed` is the offsets, then the arrays. `memory` is [world, 2, value], zero at a reset."""
    starts, shift, scale, bias, response, activation, aggregation, link_count = packed[:8]
    source, weight, outputs = packed[8:]
    inputs = observations.shape[1]
    for world in range(len(assigned)):
        if ledger[world, STATE] != RUNNING:
            continue
        start, end = starts[assigned[world]], starts[assigned[world] + 1]
        recurrent = end[RECURRENT] > start[RECURRENT]
        values, results = memory[world, 0], memory[world, 1 if recurrent else 0]
        own_shift, own_scale, seen = (
            shift[start[INPUTS] :],
            scale[start[INPUTS] :],
            observations[world],
        )
        for i in range(inputs):
            values[i] = (seen[i] - own_shift[i]) * own_scale[i]

        link, value = start[LINKS], inputs
        for node in range(start[NODES], end[NODES]):
            last = link + link_count[node]
            total = _aggregate(aggregation[node], values, source[link:last], weight[link:last])
            results[value] = _activate(activation[node], bias[node] + response[node] * total)
            link, value = last, value + 1
        if recurrent:
            for i in range(inputs, value):
                values[i] = results[i]

        for i in range(actions.shape[1]):
            output = values[outputs[start[OUTPUTS] + i]]
            if not math.isfinite(output):
                ledger[world, STATE], output = DIVERGED, 0.0
            actions[world, i] = _bounded(output, 1.0)
