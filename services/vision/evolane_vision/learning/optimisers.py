"""The optimisers that an encoder can be trained with."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

# Each with the learning rate that is usual for it.
_PLAIN: dict[str, tuple[Callable[..., torch.optim.Optimizer], float]] = {
    "adam": (lambda weights, lr: torch.optim.Adam(weights, lr, (0.9, 0.99), fused=True), 1e-3),
    "nadam": (torch.optim.NAdam, 1e-3),
    "rmsprop": (torch.optim.RMSprop, 1e-3),
    "sgd": (lambda weights, lr: torch.optim.SGD(weights, lr, momentum=0.9), 1e-2),
    "adadelta": (torch.optim.Adadelta, 1.0),
}
_MUON_RATE = 0.015
_ADAM_BESIDE_MUON = 0.1


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, for weights that are stored channels last."""
    return weight.detach().movedim(1, -1).reshape(len(weight), -1)


class Optimisers:
    """Muon takes only matrices, so it has Adam beside it for the biases."""

    def __init__(self, network: nn.Module, name: str, rate: float | None) -> None:
        weights = list(network.parameters())
        self._matrices: dict[Tensor, Tensor] = {}
        self._all: list[torch.optim.Optimizer] = []
        if name == "muon":
            rate = rate or _MUON_RATE
            self._matrices = {weight: _as_matrix(weight) for weight in weights if weight.ndim > 1}
            matrices = list(self._matrices.values())
            self._all.append(torch.optim.Muon(matrices, rate, weight_decay=0.01, momentum=0.9))
            weights = [weight for weight in weights if weight not in self._matrices]
            name, rate = "adam", rate * _ADAM_BESIDE_MUON
        make, usual_rate = _PLAIN[name]
        self._all.append(make(weights, lr=rate or usual_rate))

    def step(self, share_of_rate: float) -> None:
        for weight, matrix in self._matrices.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for optimiser in self._all:
            optimiser.param_groups[0]["lr"] = share_of_rate * optimiser.defaults["lr"]
            optimiser.step()
