"""The env service. Importing it registers `evolane/Walker-v0` and `evolane/Car-v0`."""

import gymnasium

from evolane import car, walker

gymnasium.register(
    "evolane/Walker-v0",
    vector_entry_point="evolane_env.vector_env:WalkerVectorEnv",
    max_episode_steps=walker.TIME_LIMIT,
    reward_threshold=300,
)
gymnasium.register(
    "evolane/Car-v0",
    entry_point="evolane_env.vector_env:CarEnv",
    vector_entry_point="evolane_env.vector_env:CarVectorEnv",
    max_episode_steps=car.TIME_LIMIT,
)
