"""The car's physics against closed forms, its rays against brute force, and its laps."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import ring_csv

from evolane.car import FULL_LOCK, GRAVITY, STEPS_PER_SECOND, Chassis
from evolane.errors import InputError
from evolane.spec.task import TaskSpec
from evolane.track import load_track
from evolane_env.cars import Cars
from evolane_env.kernels.car import dynamics as state

NO_DRAG = Chassis(air_drag=0, rolling_drag=0)
ONE = np.arange(1)


def ring(radius, half_width, **options):
    return load_track("ring", 1, ring_csv(radius, half_width, **options))


def car_on(track, chassis=None, speed=0.0, task=None, **car):
    """On the line."""
    spec = TaskSpec(
        name="car", **{"max_steps": 100_000, **(task or {})}, car={"start": "line", **car}
    )
    cars = Cars(spec, 1, track, chassis)
    cars.reset(ONE, [0])
    cars.cars[0, state.FORWARD] = speed
    return cars


def step(cars, steering, pedal):
    """Whether the episode goes on."""
    return not len(cars.step(cars.checked([[steering, pedal]])))


def speed_of(cars):
    return cars.trace(0)[2]


def follow_circle(cars, radius, speed):
    """Steer for a point on the circle a little ahead, and hold the speed."""
    x, y, own_speed, _ = cars.trace(0)
    car, place = cars.cars[0], complex(x, y)
    heading = complex(car[state.COS], car[state.SIN])
    course = heading * complex(car[state.FORWARD] + 1e-9, car[state.SIDEWAYS])
    way = math.copysign(1, (course / place).imag)
    aim = radius * place / abs(place) * np.exp(way * 12j / radius) - place
    wanted_turn = 2 * math.sin(np.angle(aim / course)) / abs(aim) * own_speed
    wheel = (
        2.6 * way / radius + 0.3 * (wanted_turn - car[state.YAW_RATE]) + np.angle(aim / course) / 4
    )
    return step(cars, wheel / FULL_LOCK, 0.5 * (speed - own_speed))


@pytest.mark.parametrize(("radius", "grip"), [(60, 1.1), (150, 1.1), (150, 0.6)])
def test_cornering_limit_is_the_root_of_mu_g_r(radius, grip):
    limit, track = math.sqrt(grip * GRAVITY * radius), ring(radius, 3)

    def holds(share):
        cars = car_on(track, NO_DRAG._replace(grip=grip), 0.7 * limit)
        speeds = [*np.linspace(0.7, share, 500), *[share] * 500]
        on_road = all(follow_circle(cars, radius, own * limit) for own in speeds)
        return on_road and speed_of(cars) > (share - 0.02) * limit

    assert holds(0.95)
    assert not holds(1.05)


def test_car_that_is_too_fast_slides_off_whatever_it_steers():
    track = ring(50, 5)
    for steering in np.linspace(0, 1, 11):
        cars = car_on(track, speed=1.4 * math.sqrt(1.1 * GRAVITY * 50))
        assert not all(step(cars, steering, 0) for _ in range(100))
        assert cars.episode(0).ending == "crashed"
        assert math.hypot(*cars.trace(0)[:2]) > 50


@pytest.mark.parametrize(("speed", "grip"), [(20, 1.1), (50, 1.1), (30, 0.5)])
def test_braking_distance_is_v_squared_over_two_mu_g(speed, grip):
    cars = car_on(ring(5000, 50), NO_DRAG._replace(grip=grip), speed)
    assert all(step(cars, 0, -1) for _ in range(300))
    assert speed_of(cars) == pytest.approx(0, abs=1e-9)
    assert cars.trace(0)[3] == pytest.approx(speed**2 / (2 * grip * GRAVITY), rel=0.015)


def test_only_the_front_wheels_drive():
    cars = car_on(ring(5000, 50), NO_DRAG)
    assert all(step(cars, 0, 1) for _ in range(STEPS_PER_SECOND))
    assert speed_of(cars) == pytest.approx(NO_DRAG.grip * GRAVITY / 2)


def test_without_brakes_the_lowest_pedal_coasts():
    cars = car_on(ring(5000, 50), NO_DRAG, 20, brakes=False)
    assert all(step(cars, 0, -1) for _ in range(50))
    assert speed_of(cars) == pytest.approx(20)


@pytest.mark.parametrize("grade", [0.05, 0.4])
def test_speed_down_a_slope_is_the_root_of_two_g_h(grade):
    track = ring(5000, 50, height=lambda metres: -grade * np.minimum(metres, 1000))
    cars = car_on(track, NO_DRAG)
    while cars.trace(0)[3] < 150:
        assert step(cars, 0, 0)
    assert speed_of(cars) == pytest.approx(
        math.sqrt(2 * GRAVITY * grade * cars.trace(0)[3]), rel=0.005
    )


def test_top_speed_is_where_drag_takes_all_the_power():
    cars, c = car_on(ring(15_000, 3000)), Chassis()
    assert all(step(cars, 0, 1) for _ in range(120 * STEPS_PER_SECOND))
    top = np.roots([c.air_drag, c.rolling_drag, 0, -c.power]).real.max()
    assert speed_of(cars) == pytest.approx(top, rel=1e-3)


def nearest_walls(walls, place, directions, reach):
    """Every ray against every piece of wall, as complex numbers."""
    starts = np.concatenate(walls) @ [1, 1j] - place
    ends = np.concatenate([np.roll(wall, -1, axis=0) for wall in walls]) @ [1, 1j] - place
    a, b = starts / directions[:, None], ends / directions[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
    return (
        np.where((a.imag * b.imag <= 0) & (distances > 0), distances, reach).min(1).clip(max=reach)
    )


@pytest.mark.parametrize(
    "name", ["circuit1", "circuit2", "circuit3", *(f"random-{n}" for n in range(5))]
)
def test_rays_match_a_brute_force_intersection(name):
    draw, track = np.random.default_rng(list(name.encode())), load_track(name)
    angles, reach = draw.uniform(-180, 180, 64), draw.uniform(20, 200)
    cars = Cars(TaskSpec(name="car", car={"rays": angles, "ray_length": reach}), 100, track)
    poses = []
    for world in range(100):
        gate, (along, across, turn) = draw.integers(len(track.left)), draw.uniform(0.01, 0.99, 3)
        gates = across * track.left + (1 - across) * track.right
        place = (along * gates[gate - 1] + (1 - along) * gates[gate]) @ [1, 1j]
        poses.append((place, np.exp(2j * np.pi * turn)))
        cars.place(world, *poses[-1], gate)
    cars.begin(np.arange(100))
    for (place, heading), seen in zip(poses, cars.sensors, strict=True):
        directions = heading * np.exp(1j * np.radians(angles))
        wanted = nearest_walls([track.left, track.right], place, directions, reach)
        assert seen[:64] * reach == pytest.approx(wanted, abs=1e-4)


def test_car_drives_through_the_crossing_of_a_figure_of_eight():
    turns = np.arange(400) * 2 * np.pi / 400
    rows = [f"{200 * math.cos(t)},{100 * math.sin(2 * t)},6,6" for t in turns]
    track = load_track("eight", 1, "\n".join(["x_m,y_m,w_tr_right_m,w_tr_left_m", *rows]).encode())
    cars = car_on(track, rays=[90, 30, -30, -90], laps=2)
    while True:
        left, ahead_left, ahead_right, right = cars.sensors[0, :4] * 150
        assert 11 < left + right < 14, "a ray ran into the other road"
        if not step(cars, 0.03 * (ahead_left - ahead_right), 10 - speed_of(cars)):
            break
    episode = cars.episode(0)
    assert (episode.ending, episode.laps) == ("finished", 2)
    assert episode.lap_seconds[1] == pytest.approx(track.length / 10, rel=0.04)


def test_corner_of_the_car_touching_a_wall_ends_the_episode():
    cars = car_on(ring(5000, 3), speed=5)
    while step(cars, 0.03, 0.02):
        pass
    assert cars.episode(0).ending == "crashed"
    assert 0.85 < math.hypot(*cars.trace(0)[:2]) - 4997 < 1.6
    assert cars.outcome()[1:] == (True, False)
    assert cars.outcome()[0] == pytest.approx(-100, abs=0.3)


def test_lap_time_is_length_over_speed():
    cars = car_on(ring(60, 6), NO_DRAG, laps=3)
    while follow_circle(cars, 60, 10):
        pass
    radius = math.hypot(*cars.trace(0)[:2])
    warm_up, *timed = cars.episode(0).lap_seconds
    assert timed == pytest.approx([2 * math.pi * radius / speed_of(cars)] * 2, rel=1e-3)
    assert warm_up > timed[0] + 0.5
    assert cars.episode(0).score == pytest.approx(3 * cars.track.length, abs=0.5)


def test_driving_the_wrong_way_or_in_loops_earns_no_laps_and_no_checkpoints():
    wrong = car_on(ring(60, 6), task={"max_steps": 3000})
    wrong.cars[0, [state.COS, state.SIN]] *= -1
    while follow_circle(wrong, 60, 15):
        pass
    assert (wrong.episode(0).ending, wrong.episode(0).laps) == ("timed_out", 0)
    assert wrong.episode(0).score < -3 * wrong.track.length

    looping, checkpoints = car_on(ring(30, 20), task={"reward": "checkpoints"}), 0
    for _ in range(3000):
        assert step(looping, -0.5, 5 - speed_of(looping))
        checkpoints += looping.outcome()[0][0] > 0.1
    assert checkpoints <= 1
    assert looping.cars[0, state.DRIVEN] > 3 * looping.track.length


def test_car_that_stands_on_a_gate_makes_no_progress():
    cars = Cars(TaskSpec(name="car"), 2000, load_track("circuit2"))
    cars.reset(np.arange(2000), range(2000))
    for _ in range(5):
        cars.step(np.zeros((2000, 2), np.float32))
        assert abs(cars.outcome()[0]).max() < 1e-9


def test_thesis_rewards():
    ppo = car_on(ring(60, 6), task={"reward": "checkpoints"}, laps=2)
    ga = car_on(ring(60, 6), task={"reward": "distance", "input": "rays"}, laps=2)
    speeds = []
    for going in iter(lambda: follow_circle(ppo, 60, 10) & follow_circle(ga, 60, 10), None):
        speeds.append(ppo.cars[0, state.FORWARD])
        if not going:
            break
    assert ppo.episode(0).score == pytest.approx(30 * 0.2 + sum(speeds) / 2000 - 1e-4 * len(speeds))
    fitness = sum(speeds) / STEPS_PER_SECOND + 0.5 * np.mean(speeds) + 0.1 * ga.sensors.mean()
    assert ga.episode(0).score == pytest.approx(fitness, abs=0.5)


@pytest.mark.parametrize(("speed", "ending"), [(5, "stalled"), (12, "timed_out")])
def test_genome_below_the_bar_after_the_time_out_is_dropped(speed, ending):
    cars = car_on(ring(60, 6), task={"reward": "distance", "max_steps": 1200}, drop_below=350)
    while follow_circle(cars, 60, speed):
        pass
    assert cars.episode(0).ending == ending
    assert cars.task.for_scoring().car.drop_below == 0


@pytest.mark.parametrize(("start", "degrees"), [("line", 0), ("anywhere", 10), ("turned", 60)])
@pytest.mark.parametrize("half_width", [1.5, 6])
def test_starts_are_on_the_road_and_turned_as_stated(start, degrees, half_width):
    cars = Cars(TaskSpec(name="car", car={"start": start}), 500, ring(200, half_width))
    cars.reset(np.arange(500), range(500))
    places, headings = cars.cars[:, :2] @ [1, 1j], cars.cars[:, 2:4] @ [1, 1j]
    turned = np.degrees(abs(np.angle(headings / places / 1j))).max()
    assert turned == pytest.approx(degrees, abs=1) if half_width == 6 else turned <= degrees + 1
    assert (len(set(places)) == 500) == (start == "anywhere")
    assert not len(cars.step(np.zeros((500, 2), np.float32)))


@pytest.mark.filterwarnings("ignore:.*Box observation space m")
def test_gymnasium_has_the_car_alone_and_in_a_batch():
    single = gymnasium.make(
        "evolane/Car-v0", render_mode="rgb_array", track="circuit2", rays=[0, 9]
    )
    check_env(single.unwrapped)
    batch = gymnasium.make_vec("evolane/Car-v0", 4, track="circuit2", rays=[0, 9])
    assert np.array_equal(batch.reset(seed=10)[0][3], single.reset(seed=13)[0])
    terminated = False
    while not terminated:
        seen, reward, terminated, *_ = single.step([0.1, 1])
        together = batch.step(np.tile([0.1, 1], (4, 1)))
        assert (seen.tolist(), reward, terminated) == tuple(p[3].tolist() for p in together[:3])
    assert single.render().shape == (400, 600, 3)
    with pytest.raises(InputError, match=r"did you mean car\.brakes"):
        gymnasium.make_vec("evolane/Car-v0", 4, brake=False)
