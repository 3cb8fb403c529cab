"""`Rollout` and `Step`, over real gRPC."""

import queue
import threading
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from support import handmade_encoder, linear_policy, refused, serve_env, serve_vision

from evolane.errors import InputError, StoppedError
from evolane.policy.format import dense_policy
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message, to_message
from evolane.spec.task import TaskSpec
from evolane.v1.array_pb2 import Array
from evolane.v1.env_pb2 import RolloutRequest, StepRequest, Task

STILL = dense_policy(
    [(np.zeros((4, 24)), np.array([1.0, 1, -1, 1]), "identity")]
)  # does the splits


def reset(worlds=2, seed=0, **task):
    return StepRequest(reset={"task": Task(**task), "worlds": worlds, "seed": seed})


def act(actions):
    return StepRequest(actions=to_message(np.float32(actions)))


def totals(played):
    return [[(e.seed, e.score, e.steps, e.ending) for e in own] for own in played]


def test_episodes_are_the_same_however_they_are_divided(env_address):
    policies, seeds = [linear_policy(seed) for seed in range(40)], [3, 4]
    task = TaskSpec(max_steps=300, observation_noise=0.01)
    whole = totals(Rollouts(env_address, 1).play(task, policies, seeds, action_noise=0.1))
    assert totals(Rollouts(env_address, 7).play(task, policies, seeds, action_noise=0.1)) == whole
    assert (
        totals(Rollouts(env_address, 2).play(task, policies[9:10], seeds, action_noise=0.1))
        == whole[9:10]
    )


@pytest.mark.parametrize("engine", ["lanes", "stock"])
def test_stall_cut_off_truncates_and_is_off_when_scoring(rollouts, engine):
    task = TaskSpec(engine=engine, stall_steps=50, max_steps=400)
    ((cut,),) = rollouts.play(task, [STILL], [0])
    ((whole,),) = rollouts.play(task.for_scoring(), [STILL], [0])
    assert cut.ending == "stalled"
    assert cut.steps < 200
    assert (whole.ending, whole.steps) == ("timed_out", 400)


def test_effort_weight_multiplies_the_cost_of_torque_in_training_only(rollouts):
    steady = dense_policy([(np.zeros((4, 24)), np.full(4, 0.5), "identity")])
    task = TaskSpec(effort_weight=3, max_steps=20)
    ((shaped,),), ((plain,),) = (
        rollouts.play(own, [steady], [0]) for own in (task, task.for_validation())
    )
    assert plain.score == plain.dense_return == shaped.dense_return
    assert shaped.score == pytest.approx(plain.score - 2 * 20 * 4 * 0.5 * 0.028)


def test_overflowing_network_gets_a_finite_worst_score(rollouts):
    layers = [
        (np.full((4, 24), 1e200), np.ones(4), "cube"),
        (np.ones((4, 4)), np.ones(4), "identity"),
    ]
    (broken,), (sound,) = rollouts.play(TaskSpec(), [dense_policy(layers), linear_policy(0)], [0])
    assert (broken.ending, broken.score) == ("diverged", -1000)
    assert sound.score > -1000


def test_recurrent_memory_starts_empty_in_every_episode(rollouts):
    policy = linear_policy(0)
    policy = replace(policy, source=policy.source + 4, recurrent=True)
    (many,) = rollouts.play(TaskSpec(max_steps=60), [policy], list(range(100)))
    ((last,),) = rollouts.play(TaskSpec(max_steps=60), [policy], [99])
    assert many[99].score == last.score


@pytest.mark.parametrize("engine", ["lanes", "stock"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("sensors", (24,)),
        ("sensors14", (14,)),
        ("frames128", (128, 128)),
        ("frames32", (32, 32)),
        ("encoder", (2,)),
    ],
)
def test_every_input_works_in_both_calls(env, env_address, engine, name, shape):
    onnx = handmade_encoder().SerializeToString()
    requests = [
        reset(input=name, engine=engine, max_steps=1, encoder_onnx=onnx),
        act(np.ones((2, 4))),
    ]
    first, second = env.Step(iter(requests))
    for array in (first.observations, second.observations, second.final_observations):
        assert from_message(array, "").shape == (2, *shape)
    policy = linear_policy(0, int(np.prod(shape)), 1e-4)
    task = TaskSpec(input=name, engine=engine, max_steps=5)
    assert Rollouts(env_address, 1, onnx).play(task, [policy], [0])[0][0].steps == 5


def test_step_stream_on_stock_is_gymnasium(env):
    actions = np.random.default_rng(0).uniform(-1, 1, (12, 2, 4)).astype(np.float32)
    first, *responses = env.Step(
        iter([reset(seed=7, engine="stock", max_steps=5), *map(act, actions)])
    )
    stock, seed = gymnasium.make("BipedalWalker-v3", 5), 8
    assert np.array_equal(from_message(first.observations, "")[1], stock.reset(seed=seed)[0])
    for action, response in zip(actions, responses, strict=True):
        seen, reward, _, truncated, _ = stock.step(action[1])
        assert from_message(response.rewards, "")[1] == pytest.approx(reward, abs=1e-5)
        assert from_message(response.truncated, "")[1] == truncated
        if truncated:
            assert np.array_equal(from_message(response.final_observations, "")[1], seen)
            assert response.episodes[1].seed == seed
            stock, seed = gymnasium.make("BipedalWalker-v3", 5), seed + 2
            seen, _ = stock.reset(seed=seed)
        assert np.array_equal(from_message(response.observations, "")[1], seen)


def test_fall_on_the_last_step_is_not_a_time_out(env):
    def last_response(limit):
        requests = [reset(1, max_steps=limit), *[act([[1, -1, 1, -1]])] * limit]
        return next(r for r in env.Step(iter(requests)) if r.episodes)

    response = last_response(last_response(500).episodes[0].steps)
    assert from_message(response.terminated, "")[0]
    assert not from_message(response.truncated, "")[0]


def test_small_frames_are_centred_on_the_empty_scene(env, rollouts):
    described = rollouts.describe(TaskSpec(input="frames32"))
    (response,) = env.Step(iter([reset(1, input="frames32")]))
    seen = from_message(response.observations, "").ravel()
    centred = (seen - from_message(described.input_shift, "")) * from_message(
        described.input_scale, ""
    )
    assert np.median(abs(centred)) == 0
    assert abs(centred.mean()) < abs(centred).max() / 5


def test_observation_noise_has_the_stated_deviation(env):
    clean, noisy = (
        from_message(next(env.Step(iter([reset(500, observation_noise=noise)]))).observations, "")
        for noise in (0, 0.2)
    )
    assert (noisy - clean).std() == pytest.approx(0.2, rel=0.03)
    assert abs((noisy - clean).mean(axis=0)).max() < 0.04


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ([act(np.zeros((2, 4)))], "begin with a reset"),
        ([reset(), act(np.full((2, 4), np.nan))], "finite"),
        ([reset(), act(np.zeros((3, 4)))], "shape [3, 4]"),
        (
            [reset(), StepRequest(actions=Array(dtype="float32", shape=[2, 4], data=b"x"))],
            "1 bytes",
        ),
        ([reset(), StepRequest(actions=Array(dtype="object"))], "dtype"),
        ([reset(10**6)], "1 to 4096"),
        ([reset(input="sonar")], "task.input"),
        ([reset(max_steps=-1)], "task.max_steps"),
        ([reset(input="encoder")], "no encoder_onnx"),
        (
            [reset(input="encoder", encoder_onnx=handmade_encoder(side=64).SerializeToString())],
            "64, 64",
        ),
    ],
)
def test_bad_step_is_refused_and_the_service_goes_on(env, requests, message):
    with refused(message):
        list(env.Step(iter(requests)))
    assert len(list(env.Step(iter([reset(), act(np.zeros((2, 4)))])))) == 2


def test_bad_rollouts_are_refused(env, rollouts):
    with pytest.raises(InputError, match="14 inputs and 4 outputs, but this task has 24"):
        rollouts.play(TaskSpec(), [linear_policy(0, 14)], [0])
    with refused("not 0"):
        list(env.Rollout(RolloutRequest()))
    with refused("exactly the arrays"):
        list(env.Rollout(RolloutRequest(seeds=[1])))


def test_recorded_frames_can_exceed_grpcs_default_message_size(rollouts):
    ((episode,),) = rollouts.play(TaskSpec(max_steps=400), [STILL], [0], record_frames=True)
    assert from_message(episode.frames, "").nbytes == 400 * 128 * 128 > 4 * 2**20


def test_abandoned_rollout_frees_its_thread(sockets):
    server = serve_env(address := f"unix:{sockets}/one-thread", threads=1)
    client = Rollouts(address, 1)
    with pytest.raises(StoppedError):
        client.play(TaskSpec(engine="stock"), [STILL], list(range(20_000)), lambda: True)
    assert client.play(TaskSpec(max_steps=3), [STILL], [0])[0][0].steps == 3
    server.stop(0)


def test_rollout_survives_restarts_of_env_and_vision(sockets):
    env_at, vision_at = f"unix:{sockets}/env-restart", f"unix:{sockets}/vision-restart"
    servers = [serve_vision(vision_at), serve_env(env_at, vision_at)]
    client = Rollouts(env_at, 1, handmade_encoder().SerializeToString())
    arguments = TaskSpec(input="encoder", max_steps=80), [linear_policy(0, 2)], list(range(200))
    undisturbed = totals(client.play(*arguments))
    restarts = [lambda: serve_vision(vision_at), lambda: serve_env(env_at, vision_at)]
    for which, restart in enumerate(restarts):
        progress = queue.Queue()

        def disturb(which=which, restart=restart, progress=progress):
            progress.get()
            servers[which].stop(0)
            servers[which] = restart()  # with an empty model cache

        before, thread = servers[which], threading.Thread(target=disturb)
        thread.start()
        assert totals(client.play(*arguments, on_progress=progress.put)) == undisturbed
        assert servers[which] is not before
        thread.join()
    for server in servers:
        server.stop(0)
