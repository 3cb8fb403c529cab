"""Fills a dataset with episodes of random policies and of runs' champions, weak and good."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evolane import seeds, store
from evolane.files import decode_archive
from evolane.jobs.process import Job
from evolane.policy.format import Policy, dense_policy, unpack
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message
from evolane.spec.encoder import MAX_SOURCES, EncoderSpec, source_file
from evolane.spec.task import TaskSpec
from evolane.walker import ACTION_SIZE, SENSOR_SIZE, STATE_SIZE
from evolane_vision.learning.dataset import TEST, TRAIN, VALIDATION, writing_dataset

# By episode. Only stock frames are tested on, because only they are scored on.
_SPLIT_CYCLES = {"lanes": [TRAIN, VALIDATION, *[TRAIN] * 48], "stock": [TEST, TRAIN, TEST]}
_EPISODES_AT_ONCE = {"lanes": 16, "stock": 2}
_STALL_STEPS = 60
_SWAPPED_SENSORS = np.r_[0:4, 9:14, 4:9, STATE_SIZE:SENSOR_SIZE]
_SWAPPED_ACTIONS = [2, 3, 0, 1]


@dataclass(frozen=True)
class Source:
    task: TaskSpec
    champions: list[Policy]
    encoder: bytes


def read_sources(files: Mapping[str, bytes]) -> list[Source]:
    sources = []
    for number in range(MAX_SOURCES):
        if (name := source_file(number)) in files:
            header, arrays = decode_archive(files[name], name)
            task = TaskSpec.checked({"input": header.get("input")})
            sources.append(Source(task, unpack(arrays), files.get(f"source-{number}.onnx", b"")))
    return sources


def _random_policy(random: np.random.Generator) -> Policy:
    """Like a first generation: it reaches poses that a good walker never takes."""
    weights = random.normal(0, random.uniform(0, 0.4), (ACTION_SIZE, SENSOR_SIZE + 1))
    return dense_policy([(weights[:, 1:], weights[:, 0], "tanh")])


def with_legs_swapped(policy: Policy) -> Policy:
    """The same gait looks different, since one leg hides the other. For 14 or 24 sensors."""
    order = _SWAPPED_SENSORS[: policy.inputs]
    source = np.r_[order, policy.inputs + np.arange(len(policy.bias))][policy.source]
    links = np.lexsort((source, policy.link_target))
    return replace(
        policy,
        shift=policy.shift[order],
        scale=policy.scale[order],
        source=source[links].astype(np.int32),
        weight=policy.weight[links],
        outputs=policy.outputs[_SWAPPED_ACTIONS],
    )


def collect(job: Job, spec: EncoderSpec) -> None:
    data, random = spec.data, np.random.default_rng(spec.seed)
    sources = read_sources({path.name: path.read_bytes() for path in job.folder.glob("source-*")})
    address = job.settings["env"], job.settings["env_replicas"]
    clients = {
        encoder: Rollouts(*address, encoder) for encoder in {b"", *(s.encoder for s in sources)}
    }
    turns, rounds = itertools.cycle(sources), itertools.count()

    with writing_dataset(job.folder / store.DATASET) as dataset:
        for engine, wanted in (("lanes", data.frames), ("stock", data.stock_frames)):
            splits = itertools.cycle(_SPLIT_CYCLES[engine])
            frames_so_far = random_frames = 0
            while frames_so_far < wanted:
                job.report("collecting", f"{frames_so_far:,} of {wanted:,} {engine} frames")
                count = _EPISODES_AT_ONCE[engine]
                is_random = (
                    data.random_share == 1 or random_frames < data.random_share * frames_so_far
                )
                if is_random:
                    source = Source(TaskSpec(), [_random_policy(random) for _ in range(count)], b"")
                    policies, noise = source.champions, random.uniform(0, 1.5)
                else:
                    source = next(turns)
                    # The square root favours the later, better champions.
                    picks = np.sqrt(random.random(count)) * len(source.champions)
                    policies = [source.champions[int(pick)] for pick in picks]
                    if source.task.input.startswith("sensors"):
                        policies = [
                            with_legs_swapped(policy) if random.random() < 0.5 else policy
                            for policy in policies
                        ]
                    noise = data.action_noise * random.random() ** 2
                task = source.task.changed(
                    engine=engine, max_steps=data.episode_steps, stall_steps=_STALL_STEPS
                )
                # Every episode has its own course, so that no two splits share one.
                played = clients[source.encoder].play_each(
                    task,
                    policies,
                    seeds.training(spec.seed, next(rounds), count),
                    lambda: job.stopping,
                    action_noise=noise,
                    record_frames=True,
                    record_sensors=True,
                )
                for episode in played:
                    frames = from_message(episode.frames, "frames")
                    states = from_message(episode.sensors, "sensors")[:, :STATE_SIZE]
                    dataset.add(frames, states, next(splits), engine == "stock", is_random)
                    frames_so_far += len(frames)
                    random_frames += len(frames) * is_random
