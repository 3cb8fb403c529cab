"""Everything that a model has learned or stored, as plain arrays. The library would pickle it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import SAC

from evolane.errors import InputError
from evolane.files import Arrays
from evolane_rl.models import Model

_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")
_REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")
_MOMENTS = ("mean", "var", "count")
_PIECE_BYTES = 2**26  # the buffer is read back in pieces, so that it is never in memory twice


def _optimisers(model: Model) -> dict[str, torch.optim.Optimizer]:
    if not isinstance(model, SAC):
        return {"policy": model.policy.optimizer}
    found = {"actor": model.actor.optimizer, "critic": model.critic.optimizer}
    return found | ({"entropy": model.ent_coef_optimizer} if model.ent_coef_optimizer else {})


def _weights(model: Model) -> dict[str, torch.Tensor]:
    """The live tensors, the target critics' among them."""
    weights = {f"policy.{name}": tensor for name, tensor in model.policy.state_dict().items()}
    if isinstance(model, SAC) and model.log_ent_coef is not None:
        weights["log_ent_coef"] = model.log_ent_coef.detach()
    return weights


def _moments(model: Model) -> dict[str, Any]:
    normaliser = vars(model.get_vec_normalize_env() or model)
    return {name: normaliser[name] for name in ("obs_rms", "ret_rms") if name in normaliser}


def _replay_pieces(buffer: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Views of the filled part."""
    for name in _REPLAY:
        array = getattr(buffer, name)
        rows = max(_PIECE_BYTES // array[0].nbytes, 1)
        for start in range(0, buffer.size(), rows):
            yield f"replay.{name}.{start}", array[start : min(start + rows, buffer.size())]


def _shapes(model: Model) -> dict[str, Any]:
    """What a checkpoint and a model must agree on."""
    shapes: dict[str, Any] = {
        "networks": {name: list(tensor.shape) for name, tensor in _weights(model).items()},
        "normalisation": list(_moments(model)),
    }
    if isinstance(model, SAC):
        assert model.replay_buffer is not None
        shapes["worlds and buffer size"] = list(model.replay_buffer.rewards.shape)
    return shapes


def model_state(model: Model) -> tuple[dict[str, Any], Arrays]:
    header = {name: getattr(model, name) for name in _COUNTERS} | {"shapes": _shapes(model)}
    tensors = _weights(model)
    for owner, optimiser in _optimisers(model).items():
        for index, slots in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{owner}.{index}.{slot}": t for slot, t in slots.items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    for name, moments in _moments(model).items():
        arrays |= {f"{name}.{part}": np.asarray(getattr(moments, part)) for part in _MOMENTS}
    if isinstance(model, SAC):
        buffer: Any = model.replay_buffer
        header["replay"] = {"pos": buffer.pos, "full": buffer.full}
        arrays |= dict(_replay_pieces(buffer))
    return header, arrays


def restore_model(
    model: Model, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    for what, shapes in _shapes(model).items():
        if header["shapes"].get(what) != shapes:
            raise InputError(f"the spec and the checkpoint differ in their {what}; undo the change")
    for name in _COUNTERS:
        setattr(model, name, header[name])
    for name, tensor in _weights(model).items():
        tensor.copy_(torch.from_numpy(arrays[name]))
    for owner, optimiser in _optimisers(model).items():
        state: dict[int, dict[str, torch.Tensor]] = {}
        for name in [name for name in arrays if name.startswith(f"optimiser.{owner}.")]:
            index, slot = name.split(".")[2:]
            state.setdefault(int(index), {})[slot] = torch.from_numpy(arrays[name])
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    for name, moments in _moments(model).items():
        for part in _MOMENTS:
            setattr(moments, part, arrays[f"{name}.{part}"][()])
    if isinstance(model, SAC):
        _restore_replay(model.replay_buffer, header["replay"], arrays)


def _restore_replay(
    buffer: Any, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    buffer.pos, buffer.full = header["pos"], header["full"]
    for name, piece in _replay_pieces(buffer):
        piece[:] = arrays[name]
    # The episodes in flight are gone. Unmarked, an n-step return would run on into the next ones.
    if buffer.size():
        in_flight = buffer.dones[buffer.pos - 1] == 0
        buffer.dones[buffer.pos - 1, in_flight] = buffer.timeouts[buffer.pos - 1, in_flight] = 1
