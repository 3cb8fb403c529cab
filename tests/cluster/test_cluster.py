"""Runs on the cluster, through the CLI and a port-forward, while pods come and go."""

import json
import math
import re
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import plain_loop
import pytest
from support import SMALL, assert_same_run, history_of, result_of, settings, wait_until

pytestmark = pytest.mark.timeout(900)

DASHBOARDS = Path(__file__).parents[2] / "deploy/base/grafana/dashboards"
ENDLESS = ["--minutes", 60, *settings(*SMALL, "stop.target=inf")]
NEAT = ["run", "walker-neat", "--seed", 5, *ENDLESS, *settings("neat.pop_size=96")]
PIXELS = ["run", "walker-pixels", *ENDLESS]


class Run:
    """A detached run of the evolver."""

    def __init__(self, cluster, arguments):
        self._cluster = cluster
        self.id = cluster.evolane("evolver", *arguments, "--detach").stdout.strip()

    def do(self, verb, *arguments):
        return self._cluster.evolane("evolver", verb, self.id, *arguments).stdout

    def generation(self):
        (line,) = json.loads(self.do("status", "--json"))
        assert line["status"] in ("queued", "running"), line
        return int(found[1]) if (found := re.search(r"generation (\d+)", line["detail"])) else 0

    def advance(self, beyond=0):
        """Wait until it has made some more generations."""
        goal = max(self.generation(), beyond) + 3
        wait_until(lambda: self.generation() >= goal, seconds=300, pause=1)
        return goal

    def finish(self, folder):
        """Some generations from now. Returns how many it made."""
        self.do("cancel")
        self.do("fetch", "--out", folder / "cancelled")
        generations = result_of(folder / "cancelled")["generations"] + 2
        self.do("resume", "--generations", generations, "--out", folder / "ended")
        made = [int(row["generation"]) for row in history_of(folder / "ended")]
        assert made == list(range(1, generations + 1))
        return generations


@contextmanager
def prometheus(cluster):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with cluster.forwarded("prometheus", 9090) as address:

        def values(query):
            url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
            found = (
                float(line["value"][1]) for line in json.load(direct.open(url))["data"]["result"]
            )
            return [value for value in found if not math.isnan(value)]

        yield values


def test_secrets_are_made_once_and_the_token_is_demanded(cluster, monkeypatch):
    names = [("evolane-token", "token"), ("evolane-grafana", "password")]
    before = [cluster.secret(*name) for name in names]
    assert len({*before}) == 2
    assert min(map(len, before)) >= 32
    cluster.apply()
    assert [cluster.secret(*name) for name in names] == before
    monkeypatch.delenv("EVOLANE_TOKEN")
    assert "token is missing" in cluster.evolane("evolver", "list", code=1).stderr


def test_grafana_and_the_components_are_admitted(cluster):
    answer = cluster.apply("--dry-run=server", components=["gpu", "autoscaling"], patches=[])
    assert "deployment.apps/grafana created" in answer.stdout
    assert "horizontalpodautoscaler" in answer.stdout
    assert "PodSecurity" not in answer.stderr


@pytest.mark.parametrize(
    ("workload", "libraries"),
    [
        ("deployment/env", ["numba"]),
        ("statefulset/evolver", ["neat"]),
        ("statefulset/vision", ["torch", "onnxruntime"]),
        ("statefulset/rl", ["torch", "stable_baselines3"]),
    ],
)
def test_pod_is_confined_and_has_only_its_own_libraries(cluster, workload, libraries):
    script = (
        "import os; from importlib.util import find_spec;"
        "print(os.getuid(), os.statvfs('/').f_flag & os.ST_RDONLY,"
        "*filter(find_spec, ['numba', 'neat', 'torch', 'onnxruntime', 'stable_baselines3']))"
    )
    seen = cluster.kubectl("exec", workload, "-c", "main", "--", "python", "-c", script).stdout
    assert seen.split() == ["10001", "1", *libraries]


def test_sac_run_is_fetched_with_a_score_that_checks(cluster, tmp_path):
    brief = ["sac.learning_starts=500", "rl.interval_steps=1000", "rl.validation_episodes=4"]
    brief += ["sac.buffer_size=10000", "task.max_steps=200", "score.episodes=2"]
    cluster.evolane(
        "rl", "run", "walker-sac", "--steps", 2000, *settings(*brief), "--out", tmp_path
    )
    assert plain_loop.scores(tmp_path) == pytest.approx(result_of(tmp_path)["scores"], abs=1e-3)
    assert "data:video/mp4" in (tmp_path / "report.html").read_text()


def test_encoder_trains_on_the_vision_pod(cluster, tmp_path):
    brief = ["data.random_share=1", "data.frames=1000", "data.stock_frames=600"]
    brief += ["data.episode_steps=30", "training.minutes=0.05"]
    cluster.evolane("vision", "encoder", "train", *settings(*brief), "--out", tmp_path)
    assert result_of(tmp_path)["test_frames"] > 0
    assert (tmp_path / "encoder.onnx").exists()


def test_sensor_run_is_the_same_although_its_pods_are_deleted(cluster, tmp_path):
    token, run = cluster.secret("evolane-token", "token"), Run(cluster, NEAT)
    run.advance()
    cluster.kubectl(
        "delete", "pod", cluster.get("pods", "-l", "app=env")["items"][0]["metadata"]["name"]
    )
    run.advance()
    cluster.kubectl("delete", "pods", "-l", "app=env", "--force")
    reached = run.advance()
    for manner in ("--wait", "--force"):
        cluster.kubectl("delete", "pod", "evolver-0", manner)
        cluster.kubectl("wait", "pod/evolver-0", "--for=create", "--timeout", "120s")
        cluster.kubectl("wait", "pod/evolver-0", "--for=condition=Ready", "--timeout", "300s")
        reached = run.advance(beyond=reached)
    assert cluster.secret("evolane-token", "token") == token
    generations = run.finish(tmp_path)
    cluster.evolane("evolver", *NEAT, "--generations", generations, "--out", tmp_path / "calm")
    assert_same_run(tmp_path / "ended", tmp_path / "calm")


def test_pixel_run_outlives_the_vision_pod_and_fills_every_dashboard(
    cluster, tmp_path, monkeypatch
):
    run = Run(cluster, PIXELS)
    run.advance()
    cluster.kubectl("delete", "pod", "vision-0")
    run.advance()

    with monkeypatch.context() as patch:
        patch.setenv("EVOLANE_TOKEN", "not-the-right-token")
        cluster.evolane("evolver", "list", code=1)
    boards = [json.loads(path.read_text()) for path in DASHBOARDS.glob("*.json")]
    empty = {t["expr"] for board in boards for panel in board["panels"] for t in panel["targets"]}
    assert len(boards) == 4
    with prometheus(cluster) as values:
        deadline = time.monotonic() + 90
        while empty := {query for query in empty if not values(query)}:
            assert time.monotonic() < deadline, empty
            time.sleep(2)

    run.finish(tmp_path)
    ended = tmp_path / "ended"
    assert plain_loop.scores(ended) == pytest.approx(result_of(ended)["scores"], abs=1e-3)


def test_new_replicas_have_work_within_a_minute(cluster):
    def pods():
        return [pod["metadata"]["name"] for pod in cluster.get("pods", "-l", "app=env")["items"]]

    cluster.kubectl("scale", "deployment/env", "--replicas=1")
    wait_until(lambda: len(pods()) == 1, seconds=120, pause=1)
    run = Run(cluster, NEAT)
    run.advance()
    scaled = time.monotonic()
    cluster.kubectl("scale", "deployment/env", "--replicas=3")
    with prometheus(cluster) as values:

        def working():
            steps = f'sum by (pod) (evolane_env_steps_total{{pod=~"{"|".join(pods())}"}}) > 0'
            return len(values(steps))

        wait_until(lambda: working() == 3, seconds=60 - (time.monotonic() - scaled), pause=1)
    print(f"all three had work after {time.monotonic() - scaled:.0f} s, scraping included")
    run.do("cancel")


def test_alert_rules():
    command = ["promtool", "test", "rules", str(Path(__file__).with_name("alerts.yml"))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
