"""What follows training, on one core: scores, video, exports, checkpoints and reports."""

import contextlib
import io
import json
import shutil
import tempfile
from pathlib import Path

import gymnasium
import neat
import numpy as np
import onnxruntime

from benchmarks.breeding import interface, plain_config
from benchmarks.interfaces import genomes_of
from benchmarks.timing import best_seconds, keep_to_one_core, measure_command, seconds
from evolane import api, seeds, store
from evolane.local import local_services
from evolane.policy.export import policy_to_onnx
from evolane.rollouts import Rollouts
from evolane.run_folders import champion_files, read_champions
from evolane.scoring import film, score
from evolane.spec.neat import NeatSpec
from evolane.training.checkpoints import save_checkpoint
from evolane_evolver.genome import to_policy
from evolane_evolver.neat_population import NeatPopulation
from tests import plain_loop

HISTORY_ROWS = 2500


def show(what, ours, peer_name, peer):
    print(f"{what}: {ours:.3g} s; {peer_name} {peer:.3g} s: {peer / ours:.1f}x")


def plain_rendering(run):
    policy = onnxruntime.InferenceSession(run.folder / store.POLICY)
    env = gymnasium.make("BipedalWalker-v3", render_mode="rgb_array")
    (obs, _), ends = env.reset(seed=seeds.FIRST_SCORING), ()
    while not any(ends):
        env.render()
        obs, _, *ends, _ = env.step(policy.run(None, {"obs": obs[None, :14]})[0][0])


def scores_and_video(run):
    task, episodes = run.spec.task, run.spec.score.episodes
    champion = read_champions(run.folder)[-1]
    with local_services(encodes=run.spec.encodes) as local:
        rollouts = Rollouts.with_files(local.env, 1, champion_files(run.folder, run.spec))
        ours = best_seconds(lambda: score(rollouts, task, champion, episodes), 2)
        peer = best_seconds(lambda: plain_loop.scores(run.folder), 2)
        show(f"scoring {episodes} episodes from {task.input}", ours, "a plain loop", peer)
        if not run.spec.encodes:
            ours = seconds(lambda: film(rollouts, task, champion))
            peer = seconds(lambda: plain_rendering(run))
            show("video", ours, "rendering each step, without encoding", peer)


def exports():
    for hidden in (0, 60):
        config, (genome, _) = genomes_of(2, hidden)
        ours = best_seconds(lambda g=genome: policy_to_onnx(to_policy(g, interface(24), False)))
        peer = best_seconds(lambda g=genome, c=config: neat.nn.FeedForwardNetwork.create(g, c))
        show(f"export with {hidden} hidden nodes", ours, "building neat-python's network", peer)


def checkpoints(folder):
    for size in (20, 2000):
        population = NeatPopulation(NeatSpec(pop_size=size), interface(24))
        population.begin(0)
        ours = best_seconds(lambda p=population: save_checkpoint(folder, *p.state()))
        plain = neat.Population(config := plain_config(24, size), seed=0)
        saver = neat.Checkpointer(1, filename_prefix=f"{folder}/peer")
        with contextlib.redirect_stdout(io.StringIO()):
            state = config, plain.population, plain.species, 0
            peer = seconds(lambda saver=saver, state=state: saver.save_checkpoint(*state))
        show(f"checkpoint of {size} genomes", ours, "neat-python's", peer)


def many_runs(run, folder, count):
    """Copies of one run with made-up long histories and scores, ten to a method."""
    random, header = np.random.default_rng(0), ",".join(run.history())
    for number in range(count):
        method, seed = divmod(number, 10)
        shutil.copytree(run.folder, copy := folder / str(number))
        task = run.spec.task.changed(max_steps=1000 + method // 4)
        spec = run.spec.changed(seed=seed, name=f"method {method}", task=task)
        (copy / store.SPEC).write_text(spec.to_toml())
        (copy / store.RESULT).write_text(json.dumps(run.result | {"score_mean": random.normal()}))
        rows = random.random((HISTORY_ROWS - number, len(run.history()))).cumsum(axis=0)
        np.savetxt(copy / store.HISTORY, rows, "%.6g", ",", header=header, comments="")
    elapsed, peak = measure_command("report", folder)
    print(f"report of {count} runs: {elapsed:.1f} s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        brief = {"evolution.scouts": 0, "stop.generations": 50, "score.episodes": 10}
        trained = api.run(
            "walker-neat", brief | {"task.input": "sensors14"}, out=Path(scratch, "run")
        )
        scores_and_video(trained)
        switch = {"start_from": str(trained.folder), "stop.generations": 1, "score.episodes": 2}
        scores_and_video(api.run("walker-pixels", switch, out=Path(scratch, "pixels")))
        exports()
        checkpoints(Path(scratch))
        for runs in (20, 200):
            many_runs(trained, Path(scratch, str(runs)), runs)
