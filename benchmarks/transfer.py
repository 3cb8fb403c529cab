"""Do champions that evolved on lanes earn the same on stock?

python -m benchmarks.transfer RUN_FOLDER...
"""

import sys
from pathlib import Path

import numpy as np

from evolane import seeds
from evolane.cli.champion import read_champions
from evolane.cli.runs import stored_spec
from evolane.local import local_services
from evolane.rollouts import Rollouts

COURSES = seeds.consecutive(seeds.FIRST_SCORING, 200)

if __name__ == "__main__":
    with local_services() as local:
        rollouts = Rollouts(local.env, local.replicas)
        for folder in map(Path, sys.argv[1:]):
            task, champion = stored_spec(folder).task.for_scoring(), read_champions(folder)[-1:]
            lanes, stock = (
                np.array(
                    [
                        e.score
                        for e in rollouts.play(task.changed(engine=engine), champion, COURSES)[0]
                    ]
                )
                for engine in ("lanes", "stock")
            )
            error = np.sqrt((lanes.var(ddof=1) + stock.var(ddof=1)) / len(COURSES))
            agrees = abs(lanes.mean() - stock.mean()) <= max(5, 3 * error)
            print(
                f"{folder.name}: lanes {lanes.mean():.1f}, stock {stock.mean():.1f}, "
                f"standard error {error:.1f}: {'agree' if agrees else 'DIFFER'}",
                flush=True,
            )
