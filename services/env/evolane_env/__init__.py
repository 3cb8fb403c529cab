"""The env service. Importing it registers `evolane/Walker-v0` with Gymnasium."""

import gymnasium

from evolane.walker import TIME_LIMIT

gymnasium.register(
    "evolane/Walker-v0",
    vector_entry_point="evolane_env.vector_env:WalkerVectorEnv",
    max_episode_steps=TIME_LIMIT,
    reward_threshold=300,
)
