"""A picture of a policy's graph."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from evolane.policy.format import Policy
from evolane.spec.task import TaskSpec
from evolane.walker import STATE_NAMES, STATE_SIZE

MAX_LINKS = 400


def draw_network(policy: Policy, task: TaskSpec) -> Figure:
    inputs, target = policy.inputs, policy.inputs + policy.link_target
    layer = np.r_[np.zeros(inputs), np.ones(len(policy.bias))]
    if not policy.recurrent:
        for source, node in zip(policy.source, target, strict=True):
            layer[node] = max(layer[node], layer[source] + 1)
    layer[policy.outputs] = 0
    layer[policy.outputs] = layer.max() + 1
    height = np.zeros(len(layer))
    for level in np.unique(layer):
        members = np.flatnonzero(layer == level) if level < layer.max() else policy.outputs
        height[members] = -(np.arange(len(members)) + 0.5) / len(members)
    places = np.c_[layer / layer.max(), height]

    figure = Figure(figsize=(6, 4.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.45, 1.16), ylim=(-1.01, 0.01))
    axes.axis("off")
    shown = np.argsort(abs(policy.weight))[-MAX_LINKS:]
    weights = policy.weight[shown]
    links = LineCollection(
        list(np.stack([places[policy.source[shown]], places[target[shown]]], axis=1)),
        colors=["tab:blue" if weight > 0 else "tab:red" for weight in weights],
        linewidths=0.1 + 2.4 * abs(weights) / abs(weights).max(initial=1e-9),
        alpha=0.55,
    )
    axes.add_collection(links)
    drawn = np.union1d(policy.source[shown], np.arange(inputs if inputs > 100 else 0, len(layer)))
    axes.scatter(places[drawn, 0], places[drawn, 1], s=22, color="#1c2330", zorder=3)
    names = task.input_names or (
        STATE_NAMES if (task.name, inputs) == ("walker", STATE_SIZE) else ()
    )
    for name, y in zip(names, height, strict=False):
        axes.text(-0.03, y, name, ha="right", va="center", fontsize=9)
    for name, y in zip(task.action_names, height[policy.outputs], strict=False):
        axes.text(1.03, y, name, va="center", fontsize=9)
    return figure
