"""Every benchmark in turn, or those that are named. Each gets a process of its own."""

import subprocess
import sys

ALL = "engine interfaces car startup outputs scaling breeding runs replicas serving sac"

for name in sys.argv[1:] or ALL.split():
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
