"""From a study's file to its cells."""

import pytest

from evolane.errors import InputError
from evolane.spec.load import STUDIES, load_run_spec, presets
from evolane.spec.rl import SacSpec
from evolane.study.conductor import trials_of
from evolane.study.plan import load_study


@pytest.fixture
def plan(tmp_path):
    def load(text, **options):
        (tmp_path / "mine.toml").write_text(text)
        return load_study(str(tmp_path / "mine.toml"), **options)

    return load


def test_matrix_is_the_product_and_each_cell_reads_its_own_tables(plan):
    study = plan(
        """
        seeds = [3, 9, 3]
        [settings]
        neat.pop_size = 30
        sac.tau = 0.5
        [matrix]
        task.input = ["sensors", "sensors14"]
        "task.sparse_start" = [10, 20]
        algorithm = ["neat", "sac"]
        """
    )
    cells = {cell.spec.name: cell for cell in study.cells}
    assert len(cells) == 8
    cell = cells["sensors14, sparse_start 20, sac"]
    assert (cell.seeds, cell.spec.sac.tau, cell.spec.task.sparse_start) == ((3, 9), 0.5, 20)
    assert cells["sensors, sparse_start 10, neat"].spec.neat.pop_size == 30


def test_preset_is_beneath_the_settings_and_paths_are_the_files(plan, tmp_path):
    text = (
        'settings.stop.minutes = 2\nmatrix.preset = ["car-ga"]\nmatrix.task.car.track = ["a.csv"]'
    )
    (cell,) = plan(text).cells
    own = {"stop.minutes": 2, "task.car.track": tmp_path / "a.csv", "name": "car-ga, a.csv"}
    assert cell.spec == load_run_spec("car-ga", own)


def test_scaling_leaves_targets_alone_and_an_override_is_not_scaled():
    study = load_study("walker-thesis", {"stop.minutes": 3}, seeds=2, scale=0.1)
    stop = study.cells[0].spec.stop
    assert (stop.episodes, stop.patience, stop.episode_score, stop.minutes) == (
        50_000,
        2000,
        300,
        3,
    )
    assert {cell.seeds for cell in study.cells} == {(1, 2)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('preset = "walker-neat"', "belongs under"),
        ("seed = 3", "did you mean seeds?"),
        ("seeds = 0", "seeds is 0"),
        ("settings.seed = 3", "give the seeds as"),
        ('matrix.algorithm = "neat"', "should be a list"),
        ('matrix.algorithm = ["neet"]', "in the cell neet: algorithm"),
        ("matrix.neat.popsize = [9]", "did you mean neat.pop_size?"),
        ("matrix.x = [{ neat.pop_size = 9 }]", "needs a name"),
        ("settings.sac.tau = 0.1", r"\[sac\] is set, but no cell"),
        ('matrix.x = [{ name = "a" }, { name = "a", neat.elitism = 0 }]', "two different cells"),
        ('after = "nothing"', "which is no cell"),
        ("seeds = 10_000\nmatrix.neat.pop_size = [9, 10]", "at most 10,000 runs"),
        ("[[block]]\nmatrx = {}", "matrx"),
    ],
)
def test_mistake_is_named(plan, text, message):
    with pytest.raises(InputError, match=message):
        plan(text)


def test_presets_have_the_theses_cells():
    studies = {name: load_study(name) for name in presets(STUDIES)}
    assert len(trials_of(studies["quick"])) >= 10
    assert len({cell.spec.stop for cell in studies["equal-budget"].cells}) == 1

    specs = [cell.spec for cell in studies["walker-thesis"].cells]
    inputs = ("sensors", "sensors14", "frames32", "encoder")
    expected = {(r, 10, i, a) for r in ("dense", "sparse") for i in inputs for a in ("neat", "sac")}
    expected |= {(reward, 10, "frames128", "sac") for reward in ("dense", "sparse")}
    expected |= {("sparse", x, "sensors", a) for x in range(5, 31, 5) for a in ("neat", "sac")}
    assert {
        (s.task.reward, s.task.sparse_start, s.task.input, s.algorithm) for s in specs
    } == expected
    for spec in specs:
        marks = len(range(int(spec.task.sparse_start), 89, 5))
        assert spec.stop.episode_score == (marks if spec.task.reward == "sparse" else 300)
        assert spec.sac.changed(buffer_size=10**6) == SacSpec()

    cars = {(c.spec.task.car.track, c.spec.algorithm) for c in studies["car-thesis"].cells}
    assert cars == {(f"circuit{n}", algorithm) for n in "123" for algorithm in ("ga", "ppo")}
