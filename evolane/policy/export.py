"""A policy as an ONNX file: `obs` float32 [batch, n] to `action` float32 [batch, m].

For a task with discrete actions, `action` is int64 [batch].

A recurrent policy also takes `state` and gives `next_state`, float64 [batch, nodes], which is
zeros at the start of an episode.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from evolane.policy.actions import Actions
from evolane.policy.format import Policy
from evolane.policy.functions import (
    ACTIVATIONS,
    AGGREGATIONS,
    LELU_SLOPE,
    SELU_ALPHA,
    SELU_SCALE,
    TANH_GAIN,
)
from evolane.policy.graph import Graph


def _activate(g: Graph, name: str, z: str) -> str:
    def scaled(factor: float) -> str:
        return g("Clip", g("Mul", z, factor), -60.0, 60.0)

    def below_zero(value: str) -> str:
        return g("Add", g("Max", z, 0.0), value)

    def exp_less_one() -> str:
        return g("Sub", g("Exp", g("Min", z, 0.0)), 1.0)

    def gauss() -> str:
        bounded = g("Clip", z, -3.4, 3.4)
        return g("Exp", g("Mul", g("Mul", bounded, bounded), -5.0))

    def inverse() -> str:
        nonzero = g("Abs", g("Sign", z))
        return g("Div", nonzero, g("Add", z, g("Sub", 1.0, nonzero)))

    return {
        "tanh": lambda: g("Tanh", scaled(TANH_GAIN)),
        "sigmoid": lambda: g("Div", 1.0, g("Add", g("Exp", scaled(-5.0)), 1.0)),
        "relu": lambda: g("Max", z, 0.0),
        "identity": lambda: z,
        "clamped": lambda: g("Clip", z, -1.0, 1.0),
        "sin": lambda: g("Sin", scaled(5.0)),
        "gauss": gauss,
        "elu": lambda: below_zero(exp_less_one()),
        "lelu": lambda: below_zero(g("Mul", g("Min", z, 0.0), LELU_SLOPE)),
        "selu": lambda: g("Mul", below_zero(g("Mul", exp_less_one(), SELU_ALPHA)), SELU_SCALE),
        "softplus": lambda: g("Mul", g("Log", g("Add", g("Exp", scaled(5.0)), 1.0)), 0.2),
        "inv": inverse,
        "log": lambda: g("Log", g("Max", z, 1e-7)),
        "exp": lambda: g("Exp", scaled(1.0)),
        "abs": lambda: g("Abs", z),
        "hat": lambda: g("Max", g("Sub", 1.0, g("Abs", z)), 0.0),
        "square": lambda: g("Mul", z, z),
        "cube": lambda: g("Mul", g("Mul", z, z), z),
    }[name]()  # type: ignore[no-untyped-call]


def _aggregate(g: Graph, name: str, terms: str, count: int) -> str:
    """[batch, nodes, count] to [batch, nodes]."""
    if name == "maxabs":
        largest = g("ArgMax", g("Abs", terms), axis=2)
        terms, name = g("GatherElements", terms, largest, axis=2), "max"
    elif name == "median":
        g.nodes.append(
            helper.make_node("TopK", [terms, g.constant([count])], [f"{terms}s", f"{terms}i"])
        )
        terms, name = g("Gather", f"{terms}s", [(count - 1) // 2, count // 2], axis=2), "mean"
    if name == "sum":
        return g("ReduceSum", terms, [2], keepdims=0)
    reduce = {"mean": "ReduceMean", "product": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin"}
    return g(reduce[name], terms, axes=[2], keepdims=0)


def _groups(policy: Policy, sources: list[Any]) -> list[list[int]]:
    """Nodes that one operator can compute together, in an order that can be evaluated."""
    depth = np.zeros(policy.inputs + len(policy.bias), int)
    groups = defaultdict(list)
    for node, own in enumerate(sources):
        level = depth[policy.inputs + node] = (
            0 if policy.recurrent else 1 + depth[own].max(initial=0)
        )
        kind = policy.activation[node], policy.aggregation[node]
        groups[level, *kind, own.tobytes()].append(node)
    return [groups[key] for key in sorted(groups)]


def _act(g: Graph, outputs: str, actions: Actions) -> tuple[Any, ...]:
    """The evaluator rounds its outputs to float32 before they become actions."""
    if actions.first_choice is not None:
        largest = g("ArgMax", g("Cast", outputs, to=TensorProto.FLOAT), axis=1, keepdims=0)
        return g("Add", largest, actions.first_choice, name="action"), TensorProto.INT64, ["batch"]
    if actions.middle.any() or (actions.reach != 1).any():
        rounded = g("Cast", g("Cast", outputs, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
        outputs = g("Add", g("Mul", rounded, actions.reach), actions.middle)
    g("Cast", outputs, to=TensorProto.FLOAT, name="action")
    return "action", TensorProto.FLOAT, ["batch", len(actions.low)]


def policy_to_onnx(policy: Policy, actions: Actions | None = None) -> bytes:
    g = Graph()
    inputs, nodes = policy.inputs, len(policy.bias)
    ends = np.cumsum(policy.link_count)[:-1]
    sources, weights = np.split(policy.source, ends), np.split(policy.weight, ends)

    observed = g("Sub", g("Cast", "obs", to=TensorProto.DOUBLE), policy.shift)
    values = g("Mul", observed, policy.scale)
    previous = g("Concat", values, "state", axis=1) if policy.recurrent else ""
    zero = g("MatMul", values, np.zeros((inputs, 1)))
    column = np.arange(inputs + nodes)  # where each value sits in `values`
    filled = inputs
    for group in _groups(policy, sources):
        own, matrix = sources[group[0]], np.stack([weights[node] for node in group])
        aggregation = AGGREGATIONS[policy.aggregation[group[0]]]
        if not len(own):
            total = g("Add", zero, float(aggregation == "product"))
        else:
            readable, indices = (previous, own) if policy.recurrent else (values, column[own])
            read = g("Gather", readable, indices, axis=1)
            if aggregation == "sum":
                total = g("MatMul", read, matrix.T)
            else:
                terms = g("Mul", g("Unsqueeze", read, [1]), matrix)
                total = _aggregate(g, aggregation, terms, len(own))
        z = g("Add", g("Mul", total, policy.response[None, group]), policy.bias[None, group])
        result = _activate(g, ACTIVATIONS[policy.activation[group[0]]], z)
        values = g("Concat", values, result, axis=1)
        column[inputs + np.array(group)] = filled + np.arange(len(group))
        filled += len(group)

    outputs = g("Clip", g("Gather", values, column[policy.outputs], axis=1), -1.0, 1.0)
    takes = [("obs", TensorProto.FLOAT, ["batch", inputs])]
    gives = [_act(g, outputs, actions or Actions.unit(len(policy.outputs)))]
    if policy.recurrent:
        g("Gather", values, column[inputs:], axis=1, name="next_state")
        takes.append(("state", TensorProto.DOUBLE, ["batch", nodes]))
        gives.append(("next_state", TensorProto.DOUBLE, ["batch", nodes]))
    return g.serialise(takes, gives)
