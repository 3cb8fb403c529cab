"""A model's deterministic behaviour as a policy and, if it reads frames, an encoder."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from evolane.policy.format import Doubles, Policy, dense_policy
from evolane.policy.frames import frame_encoder
from evolane.policy.functions import TANH_GAIN
from evolane.policy.graph import Graph
from evolane.walker import SMALL_FRAME_SIZE
from evolane_rl.frames import FrameReader
from evolane_rl.models import Model

Layer = tuple[Doubles, Doubles, str]

_LOGIT_SHARE = 2.0**-20  # outputs are clipped to 1, which must not make two choices equal


def _array(tensor: Tensor | None) -> NDArray[Any]:
    assert tensor is not None
    return tensor.detach().cpu().numpy()


def _dense_layers(modules: list[nn.Module]) -> list[Layer]:
    """From linear modules, each followed by its activation."""
    layers = []
    for linear, activation in zip(modules[::2], modules[1::2], strict=True):
        assert isinstance(linear, nn.Linear)
        name = type(activation).__name__.lower()
        gain = TANH_GAIN if name == "tanh" else 1
        weights, biases = (_array(part).astype(float) for part in (linear.weight, linear.bias))
        layers.append((weights / gain, biases / gain, name))
    return layers


def _normalising(layers: list[Layer], normaliser: VecNormalize) -> list[Layer]:
    """A clamped node stops at 1, so it computes an input's share of the clipping bound."""
    moments: Any = normaliser.obs_rms
    scale = 1 / np.sqrt(moments.var + normaliser.epsilon) / normaliser.clip_obs
    weights, biases, activation = layers[0]
    first = np.diag(scale), -moments.mean * scale, "clamped"
    return [first, (weights * normaliser.clip_obs, biases, activation), *layers[1:]]


def model_to_policy(model: Model) -> Policy:
    if isinstance(model, SAC):
        modules = [*model.actor.latent_pi, model.actor.mu, nn.Tanh()]
    else:  # every policy's actions are clipped, which is all that PPO does
        modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net, nn.Identity()]
    layers, normaliser = _dense_layers(modules), model.get_vec_normalize_env()
    if isinstance(model.action_space, Discrete):
        weights, biases, activation = layers[-1]
        layers[-1] = weights * _LOGIT_SHARE, biases * _LOGIT_SHARE, activation
    if normaliser and normaliser.norm_obs:
        layers = _normalising(layers, normaliser)
    return dense_policy(layers)


def model_to_encoder(model: Model) -> bytes:
    reader = (model.actor if isinstance(model, SAC) else model.policy).features_extractor
    assert isinstance(reader, FrameReader)

    def read(g: Graph, grey: str) -> str:
        values = g("Div", grey, np.float32(255))
        for layer in reader.layers:
            if isinstance(layer, nn.Conv2d):
                weights, biases = _array(layer.weight), _array(layer.bias)
                values = g("Conv", values, weights, biases, strides=layer.stride)
            elif isinstance(layer, nn.Linear):
                values = g("Gemm", values, _array(layer.weight), _array(layer.bias), transB=1)
            else:
                values = g("Relu" if isinstance(layer, nn.ReLU) else "Flatten", values)
        return values

    is_small = model.observation_space.shape == (1, SMALL_FRAME_SIZE, SMALL_FRAME_SIZE)
    return frame_encoder(is_small, reader.features_dim, read)
