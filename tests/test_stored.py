"""What users stored in each released format still opens whole. Never regenerate `stored/`."""

import json
import shutil
from pathlib import Path

import pytest
from support import evolane, history_of, result_of

from evolane_vision.learning.dataset import Dataset

FORMATS = sorted((Path(__file__).parent / "stored").iterdir())
RUNS = sorted(path.parent for each in FORMATS for path in each.glob("*/checkpoint.npz"))


@pytest.mark.parametrize("stored", RUNS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_stored_run_earns_its_score_and_goes_on(stored, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    scores = json.loads(evolane("eval", run, "--json").stdout)["scores"]
    assert scores == pytest.approx(result_of(run)["scores"], abs=0.01)
    evolane("resume", run, "--generations", 8, "--replicas", 1)
    assert len(history_of(run)) == 8
    assert history_of(run)[:5] == history_of(stored)


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_stored_dataset_has_all_its_frames(stored):
    dataset, splits = Dataset(stored / "frames/dataset.npz"), result_of(stored / "frames")["splits"]
    assert dataset.summary() == splits
    frames = [frame for clip in range(len(dataset.clips)) for frame in dataset.read(clip)[0]]
    assert len(frames) == len(dataset.states) == sum(split["frames"] for split in splits) > 0
