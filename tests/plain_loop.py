"""Plays a run's exported files on Gymnasium, with none of evolane's code.

python tests/plain_loop.py RUN_FOLDER
"""

import json
import sys
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime


def play(folder, seed):
    task = tomllib.loads((folder / "spec.toml").read_text())["task"]
    policy = onnxruntime.InferenceSession(folder / "policy.onnx")
    obs_input, *state_input = policy.get_inputs()
    state = {each.name: np.zeros((1, each.shape[1])) for each in state_input}
    encoder = None
    if (folder / "encoder.onnx").exists():
        encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")

    is_walker = task["name"] == "walker"
    if is_walker:
        env = gymnasium.make("BipedalWalker-v3", task["max_steps"], render_mode="rgb_array")
    else:
        env = gymnasium.wrappers.TimeLimit(gymnasium.make(task["name"]), task["max_steps"])
    obs, _ = env.reset(seed=seed)
    frames, total, furthest, done = [], 0.0, 0.0, False
    while not done:
        obs = np.float32(obs).reshape(1, -1)[:, : obs_input.shape[1]]
        if encoder:
            grey = np.rint(env.render()[200:328, 56:184] @ [0.299, 0.587, 0.114]).astype(np.uint8)
            frames = [*frames[1:], grey] if frames else [grey] * encoder.get_inputs()[0].shape[1]
            (obs,) = encoder.run(["obs"], {"frames": np.array([frames])})
        action, *next_state = policy.run(None, {"obs": obs, **state})
        state = dict(zip(state, next_state, strict=True))
        obs, reward, terminated, truncated, _ = env.step(
            action[0].reshape(env.action_space.shape)[()]
        )
        total += float(reward)
        furthest = max(furthest, env.unwrapped.hull.position.x) if is_walker else 0
        done = terminated or truncated
    if task["reward"] == "dense":
        return total
    return -1.0 if reward == -100 else float(len(np.arange(task["sparse_start"], furthest, 5)))


def scores(folder):
    result = json.loads((folder / "result.json").read_text())
    return [play(folder, result["score_first_seed"] + i) for i in range(result["score_episodes"])]


if __name__ == "__main__":
    print(np.mean(scores(Path(sys.argv[1]))))
