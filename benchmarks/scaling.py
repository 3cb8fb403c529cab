"""Whole commands at one size and at ten times it."""

import json
import tempfile
from pathlib import Path

from benchmarks.timing import measure_command

# Episodes of one length, so that the work is the same whether or not the walkers have learned.
RUN = ["run", "walker-neat", "evolution.scouts=0", "evolution.episodes=1", "task.max_steps=60"]
RUN += ["stop.generations=30", "neat.pop_size=100", "score.episodes=1", "score.video=false"]
FRAMES = ["encoder", "collect", "data.random_share=1", "data.stock_frames=200"]
CASES = [
    (RUN, "neat.pop_size", 200),
    (RUN, "stop.generations", 60),
    (FRAMES, "data.frames", 30_000),
]


def measure(command, setting):
    with tempfile.TemporaryDirectory() as folder:
        settings = (f"--set={own}" for own in (*command[2:], setting))
        elapsed, peak = measure_command(*command[:2], *settings, "--out", folder)
        return (
            elapsed,
            peak,
            json.loads(Path(folder, "result.json").read_text()).get("train_seconds"),
        )


if __name__ == "__main__":
    for command, key, size in CASES:
        small, large = (measure(command, f"{key}={value}") for value in (size, 10 * size))
        (before, held_before, trained_before), (after, held, trained) = small, large
        training = f", training alone {trained / trained_before:.1f}x" if trained else ""
        print(
            f"{key} from {size:,} to {10 * size:,}: {before:.1f} s to {after:.1f} s "
            f"({after / before:.1f}x{training}); {held_before / 1e9:.2f} to {held / 1e9:.2f} GB"
        )
