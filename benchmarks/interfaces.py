"""The walker through each interface, at small and large sizes, with both sides on one core."""

import random
import time

import gymnasium
import neat
import numpy as np
from gymnasium.spaces import Box

import evolane_env  # noqa: F401
from benchmarks.breeding import interface, plain_config
from benchmarks.engine import envpool_walker, rate
from benchmarks.runs import peer_episode
from benchmarks.timing import keep_to_one_core
from evolane.local import local_services
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message, to_message
from evolane.rpc.client import connect
from evolane.rpc.exchange import Exchange
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import StepRequest
from evolane.v1.env_pb2_grpc import EnvStub
from evolane_evolver.genome import to_policy
from evolane_rl.vec_env import EvolaneVecEnv

MOST_PEER_WORLDS = 256  # its rate does not rise beyond, and it takes long to warm up
PEER_GENOMES = 20


class StepStream:
    action_space = Box(-1, 1, (4,))

    def __init__(self, address, worlds):
        self._stream, self._worlds = Exchange(EnvStub(connect(address)).Step), worlds

    def reset(self):
        self._stream.ask(StepRequest(reset={"worlds": self._worlds}))

    def step(self, actions):
        response = self._stream.ask(StepRequest(actions=to_message(actions)))
        return from_message(response.observations, "observations")


def stepping(address):
    for worlds in (1, 32, 256, 4096):
        peer = rate(envpool_walker(few := min(worlds, MOST_PEER_WORLDS)), few)
        ours = {
            "Gymnasium": gymnasium.make_vec("evolane/Walker-v0", worlds),
            "Step": StepStream(address, worlds),
            "SB3": EvolaneVecEnv(worlds, server=address),
        }
        rates = {name: rate(envs, worlds) for name, envs in ours.items()}
        figures = (f"{name} {own:,.0f} ({own / peer:.1f}x)" for name, own in rates.items())
        print(f"{worlds} worlds, steps/s: EnvPool {peer:,.0f};", "; ".join(figures))


def genomes_of(population, hidden):
    config = plain_config(24, population)
    genomes = list(neat.Population(config, seed=0).population.values())
    for genome in genomes:
        for _ in range(hidden):
            genome.mutate_add_node(config.genome_config)
            genome.mutate_add_connection(config.genome_config)
    return config, genomes


def rollouts(address):
    client = Rollouts(address)
    for population, hidden in ((20, 0), (200, 0), (2000, 0), (200, 60)):
        config, genomes = genomes_of(population, hidden)
        started = time.perf_counter()
        steps = sum(
            peer_episode(neat.nn.FeedForwardNetwork.create(genome, config), False)[1]
            for genome in random.sample(genomes, PEER_GENOMES)
        )
        peer, started = steps / (time.perf_counter() - started), time.perf_counter()
        policies = [to_policy(genome, interface(24), False) for genome in genomes]
        steps = np.sum([own.steps for (own,) in client.play(TaskSpec(), policies, [0])])
        ours = steps / (time.perf_counter() - started)
        print(
            f"Rollout of {population} genomes with {hidden} hidden nodes: {ours:,.0f} steps/s; "
            f"neat-python and Gymnasium {peer:,.0f}: {ours / peer:.1f}x"
        )


if __name__ == "__main__":
    keep_to_one_core()
    with local_services() as local:
        stepping(local.env)
        rollouts(local.env)
