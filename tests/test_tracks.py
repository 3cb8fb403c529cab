"""Built-in circuits, and track files as people save them."""

import numpy as np
import pytest
from support import ring_csv

from evolane.errors import InputError
from evolane.spec.load import load_run_spec
from evolane.task_files import read_task_files
from evolane.track import load_track
from evolane.track.table import parse_track

HEADER = "x_m,y_m,w_tr_right_m,w_tr_left_m"
ROWS = [
    "0,0,4.5,5.25",
    "100.5,0,4.5,5",
    "120,-60.75,4,4",
    "200,40,6,6",
    "90,130.125,5,5",
    "-20,70,5,5",
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def track_of(text, scale=1):
    return load_track("t.csv", scale, text.encode())


def quoted(line):
    return ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(","))


STYLES = {
    "spaces": lambda text: text.replace(",", ", "),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": lambda text: "\n".join(map(quoted, text.splitlines())),
    "empty cells": lambda text: text.replace("\n", ",,\n,,,,,\n"),
    "an empty first column": lambda text: ("," + text.replace("\n", "\n,")).replace(",", "\t"),
    "another order and more columns": lambda text: "\n".join(
        ",".join(["note", *line.split(",")[::-1]]) for line in text.splitlines()
    ),
}
HABITS = {
    "repeated first point": lambda text: text + ROWS[0] + "\n",
    "repeated point": lambda text: text.replace(ROWS[2], f"{ROWS[2]}\n{ROWS[2]}"),
    "hash": lambda text: "# " + text,
    "upper case": str.upper,
    "title": lambda text: 'Nürburgring, 2024; my "best" guess\n\n' + text,
    "empty rows": lambda text: text.replace("\n", "\n \n"),
    "comment": lambda text: text + "# the end\n",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
}


def assert_same(one, other):
    np.testing.assert_equal(vars(one), vars(other))


@pytest.mark.parametrize("change", [*STYLES, *HABITS])
def test_file_gives_the_same_track(change):
    assert_same(track_of((STYLES | HABITS)[change](CLEAN)), track_of(CLEAN))


@pytest.mark.parametrize("style", list(STYLES)[:5])
def test_any_mix_of_habits_gives_the_same_track(style):
    random = np.random.default_rng(0)
    for _ in range(20):
        text = CLEAN
        for name, habit in HABITS.items():
            text = STYLES[style](text) if name == "hash" else text
            text = habit(text) if random.random() < 0.5 else text
        assert_same(track_of(text), track_of(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Race line\n# x_m,y_m\n0,0\n",
            "line 2: the header has no w_tr_right_m and no w_tr_left_m",
        ),
        ("\n".join(ROWS), "has no header line"),
        (CLEAN.replace("w_tr_left_m", "w_tr_left_m,x_m"), "line 1: the header has x_m twice"),
        ("\n".join([HEADER, *ROWS[:3], ROWS[0]]), "line 5: the track ends after 3 points"),
        (HEADER, "ends after 0 points"),
        (CLEAN.replace("200", "2OO"), "line 5: x_m is '2OO', not a number"),
        (CLEAN.replace("200", "nan"), "line 5: x_m is 'nan', not a number"),
        (CLEAN.replace("40,6,6", "40"), "line 5: w_tr_right_m is empty"),
        (CLEAN.replace("40,6,6", "40,-1,9"), "line 5: w_tr_right_m cannot be -1"),
        (CLEAN.replace("40,6,6", "40,0.8,0.7"), "line 5: the road is 1.5 m wide"),
        (CLEAN.replace(".", ","), "line 2 has 6 values, but the header has 4"),
        (CLEAN.replace(",", ";").replace("200", "1,200"), "line 5: .* both decimal points and"),
        (CLEAN.replace("200", "2000000"), "should be from 30 to 100,000 m"),
        (f"{HEADER}\n0,0,9,9\n30,0,9,9\n30,1,9,9\n0,1,9,9", r"line \d: the road turns back"),
    ],
)
def test_bad_file_gets_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        track_of(text)


def test_scale_model_is_refused_until_it_is_scaled():
    model = ring_csv(10, 1.1, height=np.sin)
    with pytest.raises(InputError, match=r"line 2: the road is 2.2 m wide.*task\.car\.scale"):
        load_track("model", 1, model)
    track = load_track("model", 10, model)
    assert track.length == pytest.approx(200 * np.pi, rel=1e-3)
    assert np.hypot(*track.left.T) == pytest.approx(89, abs=0.01)
    assert track.height.max() == pytest.approx(10, abs=0.1)


def test_widths_are_on_their_own_sides():
    track = track_of(f"{HEADER}\n0,0,2,7\n500,0,2,7\n500,300,2,7\n0,300,2,7")
    assert (track.left[50, 1], track.right[50, 1]) == pytest.approx((7, -2))


def test_cells_do_not_depend_on_the_number_of_points():
    few, many = (load_track("ring", 1, ring_csv(100, 5, points)) for points in (500, 50_000))
    assert many.left == pytest.approx(few.left, abs=0.01)


def test_circuits_fit_the_thesis():
    one, two, three = (load_track(f"circuit{number}") for number in (1, 2, 3))
    assert all(410 < track.length < 440 and not track.height.any() for track in (one, two))
    headings = np.diff(two.centre, axis=0) @ [1, 1j]
    turns = np.degrees(np.convolve(np.angle(headings[1:] / headings[:-1]), np.ones(12)))
    assert turns.min() < -170 < 170 < turns.max()
    height = three.height
    assert ((height > np.roll(height, 1)) & (height > np.roll(height, -1))).sum() == 4


def test_random_circuits_are_seeded_and_all_valid():
    assert len({load_track(f"random-{seed}").length for seed in range(100)}) == 100
    assert_same(load_track("Random 7"), load_track("random-7"))


def test_track_is_found_beside_its_spec_and_a_typo_gets_the_nearest_name(tmp_path):
    (tmp_path / "mine.csv").write_text(CLEAN)
    (tmp_path / "s.toml").write_text('preset = "car-ga"\ntask.car.track = "mine.csv"')
    spec = load_run_spec(str(tmp_path / "s.toml"))
    assert read_task_files(spec.task) == {"track.csv": CLEAN.encode()}
    with pytest.raises(InputError, match="did you mean circuit2"):
        read_task_files(load_run_spec("car-ga", ["task.car.track=circut2"]).task)


@pytest.mark.parametrize(
    ("preset", "setting", "message"),
    [
        ("walker-neat", "task.car.track=circuit2", "task.name is walker"),
        ("car-ga", "task.engine=stock", "task.name is car"),
        ("car-ga", "task.reward=sparse", "should be 'progress', 'distance' or 'checkpoints'"),
        ("car-ga", "task.brakes=false", "did you mean task.car.brakes"),
        ("car-ga", "ga.population=20", "make 47, but ga.population is 20"),
        ("walker-neat", "stop.trained=true", "only the car"),
    ],
)
def test_setting_that_does_not_fit_is_refused(preset, setting, message):
    with pytest.raises(InputError, match=message):
        load_run_spec(preset, [setting])


@pytest.mark.parametrize("fault", ["#DIV/0!", "#N/A", "#NAME?", "#WERT!"])
def test_spreadsheets_error_is_not_taken_for_a_comment(fault):
    header = "X M,Y M,W Tr Right M,W Tr Left M\r# a remark, with a comma\r"
    rows = "0,0,5,5\r90,0,5,5\r90,90,5,5\r\N{MINUS SIGN}9,90,5,5\r"
    assert parse_track(f"{header}{rows}".encode(), "t.csv")[:, 0].tolist() == [0, 90, 90, -9]
    with pytest.raises(InputError, match="line 7: x_m is '#"):
        parse_track(f"{header}{rows}{fault},40,5,5".encode(), "t.csv")
