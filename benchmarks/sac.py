"""SAC's time to its first score of 300, against RL Baselines3 Zoo's settings on stock Gymnasium.

python -m benchmarks.sac [SEED]
"""

import sys
import time

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.evaluation import evaluate_policy

from benchmarks.runs import measure_run
from benchmarks.timing import keep_to_one_core

SOLVED = 300
PATIENCE = 10  # times our own time
ZOO = {
    "learning_rate": 7.3e-4,
    "buffer_size": 300_000,
    "batch_size": 256,
    "gamma": 0.98,
    "tau": 0.02,
    "train_freq": 64,
    "gradient_steps": 64,
    "learning_starts": 10_000,
    "use_sde": True,
    "policy_kwargs": {"log_std_init": -3, "net_arch": [400, 300]},
}


def peer(seed, limit):
    """Seconds, steps and best score. Its evaluations, of only five episodes, are not timed."""
    torch.set_num_threads(1)
    model = SAC("MlpPolicy", gymnasium.make("BipedalWalker-v3"), seed=seed, **ZOO)
    judge, seconds, best = gymnasium.make("BipedalWalker-v3"), 0.0, -float("inf")
    while seconds < limit and best < SOLVED:
        started = time.perf_counter()
        model.learn(64 * 64, reset_num_timesteps=False)
        seconds += time.perf_counter() - started
        best = max(best, evaluate_policy(model, judge, 5, warn=False)[0])
    return seconds, model.num_timesteps, best


def main(seed):
    keep_to_one_core()
    result, elapsed, memory = measure_run("walker-sac", "--seed", str(seed))
    print(
        f"walker-sac: {result['score_mean']:.1f} ± {result['score_std']:.1f} on stock, after "
        f"{result['train_seconds']:.0f} s and {result['training_steps']:,} steps; whole command "
        f"{elapsed:.0f} s, {memory / 1e9:.2f} GB; stepping "
        f"{result['stepping_seconds'] / result['train_seconds']:.1%} of training"
    )
    solved = [row for row in result["history"] if float(row["validation_score"]) >= SOLVED]
    if not solved:
        sys.exit(f"it did not reach {SOLVED}, so there is no ratio")
    ours = float(solved[0]["seconds"])
    print(
        f"first {SOLVED} after {ours:.0f} s, {int(solved[0]['training_steps']):,} steps", flush=True
    )
    seconds, steps, best = peer(seed, PATIENCE * ours)
    ratio = f"{'' if best >= SOLVED else 'more than '}{seconds / ours:.1f}x"
    print(f"the Zoo's settings: at best {best:.1f} after {seconds:.0f} s, {steps:,} steps: {ratio}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
