"""Environments such as users write. Importing this registers them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete


class Echo(gymnasium.Env):
    """Pays the sum of its action. It cannot be rendered, and talks a lot."""

    def __init__(self, actions, observations=None, reward=None):
        self.action_space = actions
        self.observation_space = observations or Box(0, 255, (2, 3), np.uint8)
        self._reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._look(), {}

    def _look(self):
        return self.np_random.integers(0, 256, (2, 3), np.uint8)

    def step(self, action):
        assert self.action_space.contains(action), action
        print("a step " * 40)
        return self._look(), self._reward or float(np.sum(action)), False, False, {}


for name, options in {
    "Wide-v0": {"actions": Box(np.float32([[2, -7]]), np.float32([[5, 0.5]]))},
    "Offset-v0": {"actions": Discrete(3, start=10)},
    "Many-v0": {"actions": MultiDiscrete([2, 2])},
    "Endless-v0": {"actions": Box(-np.inf, np.inf, (1,))},
    "Nested-v0": {"actions": Discrete(2), "observations": Dict(a=Discrete(2))},
    "Broken-v0": {"actions": Discrete(2), "reward": float("nan")},
}.items():
    gymnasium.register(f"own/{name}", Echo, max_episode_steps=5, kwargs=options)
