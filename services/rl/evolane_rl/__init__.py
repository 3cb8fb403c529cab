"""The rl service: stable-baselines3's SAC and PPO, on worlds that the env service steps."""
