"""Installs in empty venvs, as users make them, run from an unrelated folder."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import SMALL, result_of, settings

pytestmark = pytest.mark.timeout(1800)

ROOT = Path(__file__).parents[2]
PINNED = ROOT / "constraints.txt"
BRIEF = ["--generations", "2", *settings(*SMALL, "task.max_steps=50", "score.video=true")]
LEARNING = settings("ppo.worlds=4", "ppo.batch_size=64", "task.max_steps=50", "score.episodes=2")


class Install:
    def __init__(self, folder, requirement, constraints):
        self._bin, self.work = folder / "venv/bin", folder / "some folder"
        self._environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
        self._environment.pop("PYTHONPATH", None)
        self.work.mkdir()
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        self.call("pip", "install", "--quiet", "--constraint", constraints, requirement)

    def call(self, program, *arguments, code=0):
        command = [self._bin / program, *arguments]
        done = subprocess.run(
            command,
            cwd=self.work,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stderr
        return done

    def check_run(self, preset, *arguments):
        errors = self.call("evolane", "run", preset, *arguments, "--out", preset).stderr
        assert result_of(self.work / preset)["score_episodes"] > 0
        assert "data:video/mp4" in (self.work / preset / "report.html").read_text()
        return errors

    def check_evolution(self):
        assert "compiling" in self.check_run("walker-neat", *BRIEF)
        assert "compiling" not in self.check_run("walker-pixels-sparse", *BRIEF)

    def check_learning(self):
        self.check_run("walker-ppo", "--steps", "256", *LEARNING)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl"))


def test_wheel_with_cpu_evolves_and_names_the_command_that_adds_rl(tmp_path, wheel):
    install = Install(tmp_path, f"{wheel}[cpu]", PINNED)
    install.check_evolution()
    refusal = install.call("evolane", "run", "walker-ppo", code=1).stderr
    assert f"pip install 'evolane[train] @ {wheel.as_uri()}'" in refusal


def test_git_url_with_cpu_and_train_runs_both_kinds(tmp_path):
    install = Install(tmp_path, f"evolane[cpu,train] @ git+file://localhost{ROOT}", PINNED)
    install.check_evolution()
    install.check_learning()


def test_lowest_declared_versions_work(tmp_path, wheel):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["cpu"], *extras["train"]]
    lowest = [re.sub(r",.*", "", line).replace(">=", "==") for line in declared]
    (tmp_path / "lowest.txt").write_text("\n".join(lowest))
    install = Install(tmp_path, f"{wheel}[cpu,train]", tmp_path / "lowest.txt")
    install.check_evolution()
    install.check_learning()
    install.check_run("walker-cma", "--generations", "2", *settings(*SMALL[1:-1]))
    assert "report.html" in install.call("evolane", "report", ".").stdout
    frames = ["random_share=1", "frames=300", "stock_frames=300", "episode_steps=15"]
    brief = settings(*(f"data.{setting}" for setting in frames), "training.minutes=0.02")
    assert "encoder.onnx" in install.call("evolane", "encoder", "train", *brief).stdout
