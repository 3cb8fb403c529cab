"""The commands, as separate processes with their own services."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager

import plain_loop
import psutil
import pytest
from support import (
    EVOLANE,
    SMALL,
    assert_same_run,
    evolane,
    handmade_encoder,
    history_of,
    result_of,
    settings,
    wait_until,
)
from test_spec import CONFIG

from evolane.jobs.service import TrainingService
from evolane.rpc.server import start_server
from evolane_evolver.admission import EvolutionJobs

NAME = "<script>alert(1)</script> [red]"
TRIAL = ["run", "walker-neat", "--seed", 3, "--generations", 40, *settings(*SMALL, f"name={NAME}")]
BRIEF = ["--generations", 2, "--replicas", 1, *settings(*SMALL, "task.max_steps=60")]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "a trial"
    evolane(*TRIAL, "--out", folder, "--replicas", 1, *settings("score.video=true"))
    return folder


@contextmanager
def under_way(folder):
    """The trial, some generations past its first checkpoint. Afterwards no child may be left."""
    command = [*EVOLANE, *map(str, TRIAL), "--out", str(folder)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as cli:
        try:
            wait_until(lambda: (folder / "checkpoint.npz").exists() and len(history_of(folder)) > 3)
            children = psutil.Process(cli.pid).children(recursive=True)
            yield cli
        finally:
            cli.kill()
    assert len(children) >= 3

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, children)), seconds=10)


def test_run_folder_has_the_documented_files(trial):
    result = result_of(trial)
    assert (result["format"], result["status"], result["score_episodes"]) == (1, "generations", 3)
    assert result["env_steps"] == int(history_of(trial)[-1]["env_steps"])
    assert len(history_of(trial)) == 40
    page = (trial / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^;"]*)', page)
    assert set(sources) == {"data:video/mp4", "data:image/svg+xml"}


def test_policy_earns_its_score_in_a_plain_gymnasium_loop(trial):
    assert plain_loop.scores(trial) == pytest.approx(result_of(trial)["scores"], abs=1e-3)


def test_spec_repeats_the_run_on_three_replicas(trial, tmp_path):
    evolane(
        "run",
        trial / "spec.toml",
        "--out",
        tmp_path,
        "--replicas",
        3,
        *settings("score.video=false"),
    )
    assert_same_run(tmp_path, trial)


def test_run_is_the_same_after_kill_9_and_resume(trial, tmp_path):
    with under_way(tmp_path) as cli:
        cli.kill()
    assert result_of(tmp_path)["status"] == "running"
    evolane("resume", tmp_path)
    assert_same_run(tmp_path, trial)


def test_ctrl_c_keeps_everything_and_says_how_to_resume(trial, tmp_path):
    with under_way(tmp_path) as cli:
        cli.send_signal(signal.SIGINT)
        output, errors = cli.communicate()
    assert cli.returncode == 130
    assert f"evolane resume {tmp_path}" in output
    assert "Traceback" not in errors
    assert result_of(tmp_path)["status"] == "interrupted"
    assert result_of(tmp_path)["generations"] == len(history_of(tmp_path))
    assert (tmp_path / "policy.onnx").exists()
    evolane("resume", tmp_path)
    assert_same_run(tmp_path, trial)


def test_finished_run_is_left_alone_unless_its_budget_grows(tmp_path):
    evolane("run", "walker-neat", "--out", tmp_path, *BRIEF)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "already exists" in evolane("run", "walker-neat", "--out", tmp_path, code=1).stderr
    assert "has ended" in evolane("resume", tmp_path).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    evolane("resume", tmp_path, "--generations", 4)
    assert len(history_of(tmp_path)) == 4


def test_eval_repeats_the_score_and_replay_films_it(trial, tmp_path):
    assert (
        json.loads(evolane("eval", trial, "--json").stdout)["scores"] == result_of(trial)["scores"]
    )
    output = evolane("replay", trial, "--out", tmp_path / "walk.mp4").stdout
    assert f"score {result_of(trial)['scores'][0]:.1f}" in output
    assert (tmp_path / "walk.mp4").read_bytes()[4:8] == b"ftyp"


@pytest.mark.parametrize(
    "arguments",
    [
        ["walker-pixels"],
        ["walker-neat", *settings("task.input=frames32", "neat.feed_forward=false")],
    ],
    ids=["encoder", "recurrent on small frames"],
)
def test_pixel_run_earns_its_score_from_its_two_onnx_files(tmp_path, arguments):
    evolane("run", *arguments, "--out", tmp_path, *BRIEF)
    assert plain_loop.scores(tmp_path) == pytest.approx(result_of(tmp_path)["scores"], abs=1e-3)


def test_pixel_run_can_start_from_a_sensor_run(trial, tmp_path):
    evolane("run", "walker-pixels-sparse", "--start-from", trial, "--out", tmp_path, *BRIEF)
    assert result_of(tmp_path)["encoder_provider"].endswith("ExecutionProvider")
    assert 'start_from = "start.npz"' in (tmp_path / "spec.toml").read_text()


def test_neat_python_config_file_runs_as_it_is(tmp_path):
    (tmp_path / "config-walker").write_text(CONFIG)
    (tmp_path / "mine.toml").write_text(
        '[neat]\nconfig = "config-walker"\n[score]\nepisodes = 1\nvideo = false'
    )
    evolane("run", "mine.toml", "--generations", 1, *settings("task.max_steps=30"), cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    assert (
        sum(int(size) for size in re.findall(r"=(\d+)", history_of(folder)[0]["species_sizes"]))
        == 30
    )


def test_run_on_a_server_is_the_same_and_is_fetched(trial, tmp_path, sockets, env_address):
    service = TrainingService(tmp_path / "store", EvolutionJobs(env_address, 2))
    server = start_server(address := f"unix:{sockets}/evolver", [service])
    evolane(*TRIAL, "--server", address, "--out", tmp_path / "here")
    assert "run id" in evolane("resume", "../here", "--server", address, code=1).stderr
    server.stop(0)
    assert_same_run(tmp_path / "here", trial)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "walker-neet"], "did you mean walker-neat?"),
        (["run", "walker-neat", "--minutes", -1], "stop.minutes"),
        (["run", "absent.toml"], "cannot read absent.toml"),
        (
            ["run", "walker-pixels", *settings("encoder=narrow.onnx")],
            "this one takes frames uint8 [batch, 2, 64, 64]",
        ),
        (["run", "walker-neat", *settings("neat.num_inputs=8")], "gives 24 values"),
        (["run", "walker-neat", *settings("task.input=frames128")], "genes"),
        (["run", "walker-neat", "--start-from", "narrow.onnx"], "start_from is damaged"),
        (["resume", "."], "not a run folder"),
        (["encoder", "train", *settings("model.architecture=resnet")], "'small', 'alexnet'"),
        (["encoder", "train", "--dataset", "."], "dataset.npz"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_no_folder(tmp_path, arguments, message):
    (tmp_path / "narrow.onnx").write_bytes(handmade_encoder(side=64).SerializeToString())
    (line,) = evolane(*arguments, cwd=tmp_path, code=1).stderr.splitlines()
    assert message in line
    assert not list(tmp_path.glob("runs/*"))


def test_presets_are_listed():
    assert "walker-pixels-sparse" in evolane("presets").stdout
