"""Studies and their reports, through the CLI and in a browser."""

import csv
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support import EVOLANE, evolane, history_of, served, wait_until

from evolane import api
from evolane.errors import EvolaneError, InputError

HOSTILE = "=<img src=x onerror=alert(1)>; $\\frac$ _"
SETTINGS = """
[settings]
task.max_steps = 40
stop.generations = 3
score.episodes = 2
evolution = { validate_every = 1, screening_episodes = 1, validation_episodes = 2 }
neat.pop_size = 12
"""
STUDY = f"""
name = "<b>mine</b>"
seeds = 2
{SETTINGS}
[[block]]
matrix.method = [{{ name = '{HOSTILE}' }}, {{ name = "plain", algorithm = "cma" }}]
[[block]]
seeds = 1
after = '{HOSTILE}'
matrix.method = [{{ name = "heir", task.input = "sensors14" }}]
[[block]]
seeds = 1
matrix.method = [{{ name = "doomed", neat.num_inputs = 3 }}]
"""
STORED = Path(__file__).parent / "stored/format1"


def table(folder, name):
    with (folder / "report-files" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def results(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("runs/*/result.json")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    parent = tmp_path_factory.mktemp("study")
    (parent / "mine.toml").write_text(STUDY)
    assert "1 of 6 runs failed" in evolane("study", "mine.toml", cwd=parent, code=1).stderr
    return parent / "studies/b-mine-b"


def test_failed_run_shows_and_stops_no_other(study):
    assert [row["seed"] for row in table(study, "runs")] == ["1", "2", "1", "2", "1"]
    (failure,) = table(study, "left-out")
    assert failure["name"] == "doomed"
    assert "neat.num_inputs is 3" in failure["reason"]
    assert "neat.num_inputs is 3" in (study / "report.html").read_text()
    assert {row["verdict"] for row in table(study, "comparisons")} == {"cannot tell: too few seeds"}


def test_tables_are_tidy_and_names_stay_text(study):
    run = next(run for run in api.load(study) if run.spec.name == "plain")
    points = [p for p in table(study, "curves") if (p["method"], p["seed"]) == ("plain", "1")]
    for column in ("training_steps", "validation_score", "best_return"):
        assert [float(p[column]) for p in points] == run.history()[column].tolist()
    for name in ("runs", "summary", "curves"):
        assert table(study, name)[0]["method"] == f"'{HOSTILE}"
    cells = [c for p in study.glob("*/*.csv") for row in table(study, p.stem) for c in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    assert float(table(study, "runs")[2]["score_mean"]) == run.score


def test_heir_starts_from_its_own_seeds_run(study):
    parent, heir = (r for r in api.load(study) if r.spec.seed == 1 and r.spec.algorithm == "neat")
    assert (heir.folder / "start.npz").read_bytes() == (
        parent.folder / "checkpoint.npz"
    ).read_bytes()


@pytest.mark.parametrize("width", [1280, 375])
def test_plots_and_videos_show_in_a_browser(study, width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url[:5]))
        page.goto((study / "report.html").as_uri())
        assert page.inner_text("h1") == "<b>mine</b>"
        assert HOSTILE in page.locator("td").all_inner_texts()
        plots = page.eval_on_selector_all("img", "all => all.map(e => [e.naturalWidth, e.width])")
        assert len(plots) == 14
        assert all(natural > 0 and 300 < shown <= width for natural, shown in plots)
        videos = page.locator("video").all()
        assert len(videos) == 3
        for video in videos:
            video.scroll_into_view_if_needed()
            page.wait_for_function("v => v.currentTime > 0", arg=video.element_handle())
            assert video.evaluate("v => v.videoWidth") == 600
        pixels_apart = abs(videos[0].bounding_box()["y"] - videos[1].bounding_box()["y"])
        assert (pixels_apart < 1) == (width > 800)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert set(requests) <= {"file:", "data:"}
        assert requests.count("file:") == 1


def test_second_call_makes_only_what_is_missing_or_changed(study, tmp_path):
    folder, file = shutil.copytree(study, tmp_path / "copy"), tmp_path / "mine.toml"
    file.write_text(STUDY.replace("num_inputs = 3", "elitism = 1").replace('"plain"', '"renamed"'))
    edited = folder / "runs/plain-seed2/spec.toml"
    edited.write_text(edited.read_text().replace("sigma = 0.2", "sigma = 0.3"))
    before = results(folder)
    assert "6 runs; 2 to make" in evolane("study", file, "--out", folder, "--dry-run").stdout
    evolane("study", file, "--out", folder, "--figures", "pdf")
    after = results(folder)
    assert after.items() >= before.items()
    assert {path.parent.name for path in after.keys() - before} == {"doomed-seed1", "renamed-seed2"}
    assert len(table(folder, "runs")) == 6
    assert {path.suffix for path in (folder / "report-files").iterdir()} == {".csv", ".pdf"}
    assert api.study(file, out=folder) == folder
    assert results(folder) == after
    changed = ["--set", "task.max_steps=41", "--dry-run"]
    assert "6 to make" in evolane("study", file, "--out", folder, *changed).stdout


def test_interrupted_study_goes_on_and_a_server_makes_the_same_runs(tmp_path, sockets, env_address):
    file, here, there = tmp_path / "long.toml", tmp_path / "here", tmp_path / "there"
    file.write_text("seeds = 3" + SETTINGS.replace("generations = 3", "generations = 40"))
    command = ["study", file, "--jobs", 1, "--set", "score.video=false"]
    with subprocess.Popen([*EVOLANE, *map(str, command), "--out", here]) as cli:
        wait_until((here / "study.json").exists)
        with pytest.raises(EvolaneError, match="another study"):
            api.study(file, out=here)
        wait_until(lambda: list(here.glob("runs/*seed2/checkpoint.npz")))
        cli.send_signal(signal.SIGINT)
    assert cli.returncode == 130
    assert json.loads((here / "study.json").read_text())["runs"][2]["folder"] is None
    evolane(*command, "--out", here)
    assert len(results(here)) == 3

    options = ["--env", env_address, "--runs", tmp_path / "store", "--max-runs", 2]
    with served("evolver", address := f"unix:{sockets}/study", *options):
        evolane(*command, "--out", there, "--server", address)
        shutil.rmtree(there / "runs/run-seed1")
        evolane(*command, "--out", there, "--server", address)
    assert len(list((tmp_path / "store").glob("run-*"))) == 3
    for one, other in zip(api.load(here), api.load(there), strict=True):
        assert history_of(one.folder) == history_of(other.folder)


def test_report_opens_stored_runs_and_counts_a_copy_once(tmp_path):
    shutil.copytree(STORED / "sac", tmp_path / "runs/again")
    tables = api.report(STORED, tmp_path / "runs", out=tmp_path)
    assert sorted(row["algorithm"] for row in tables["runs"]) == ["ga", "neat", "ppo", "sac"]
    reasons = [row["reason"] for row in table(tmp_path, "left-out")]
    assert len(reasons) == 2
    assert "encoder job" in reasons[0]
    assert "again repeats sac" in reasons[1]


def test_runs_of_one_name_and_other_settings_are_other_methods(study, tmp_path):
    for seed in (1, 2):
        shutil.copytree(study / f"runs/plain-seed{seed}", tmp_path / str(seed))
    spec = tmp_path / "2/spec.toml"
    spec.write_text(spec.read_text().replace("sigma = 0.2", "sigma = 0.3"))
    evolane("report", tmp_path)
    methods = [row["method"] for row in table(tmp_path, "runs")]
    assert methods == ["plain (cma.sigma=0.2)", "plain (cma.sigma=0.3)"]
    with pytest.raises(InputError, match="report of its own"):
        api.report(tmp_path, out=tmp_path / "1")
    with pytest.raises(InputError, match="other files"):
        api.study("quick", out=tmp_path)
