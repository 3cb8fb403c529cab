"""The compiled evaluator and the ONNX export, against neat-python's own networks."""

import random
from dataclasses import replace

import neat
import numpy as np
import onnxruntime
import pytest
from support import linear_policy, plain_interface

from evolane.errors import InputError
from evolane.policy.export import policy_to_onnx
from evolane.policy.format import (
    ARRAYS,
    decode_policies,
    dense_policy,
    encode_policies,
    offsets,
    pack,
    unpack,
)
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS
from evolane.spec.neat import NeatSpec
from evolane_env.kernels.ledger import COLUMNS, RUNNING, STATE
from evolane_env.kernels.policy import choose_actions
from evolane_evolver.genome import to_policy
from evolane_evolver.neat_population import NeatPopulation

WILD = {
    "pop_size": 500,
    "initial_connection": "partial_direct 0.5",
    "num_hidden": 2,
    "conn_add_prob": 0.9,
    "conn_delete_prob": 0.3,
    "node_add_prob": 0.5,
    "node_delete_prob": 0.1,
    "enabled_mutate_rate": 0.02,
    "response_init_stdev": 0.3,
    "activation_options": " ".join(ACTIVATIONS),
    "activation_mutate_rate": 0.2,
    "aggregation_options": " ".join(AGGREGATIONS),
    "aggregation_mutate_rate": 0.1,
}


def compiled(policy, observations):
    arrays = pack([policy])
    for array in arrays.values():
        array.flags.writeable = False  # as they arrive from the wire
    packed = (offsets(arrays["sizes"]), *(arrays[name] for name in ARRAYS))
    memory, ledger = np.zeros((1, 2, policy.inputs + len(policy.bias))), np.zeros((1, COLUMNS))
    ledger[0, STATE] = RUNNING
    actions = np.zeros((len(observations), 1, 4), np.float32)
    for seen, action in zip(observations, actions, strict=True):
        choose_actions(packed, np.zeros(1, np.int64), seen[None], memory, ledger, action)
    return actions[:, 0]


def exported(policy, observations):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(policy_to_onnx(policy), options)
    if not policy.recurrent:
        return session.run(["action"], {"obs": observations})[0]
    state, actions = np.zeros((1, len(policy.bias))), []
    for seen in observations:
        action, state = session.run(None, {"obs": seen[None], "state": state})
        actions.append(action[0])
    return np.array(actions)


@pytest.mark.parametrize("feed_forward", [True, False])
def test_evaluator_and_export_match_neat_python_on_heavily_mutated_genomes(feed_forward):
    interface = plain_interface(6)
    population = NeatPopulation(NeatSpec(**WILD, feed_forward=feed_forward), interface)
    population.begin(1)
    network_type = neat.nn.FeedForwardNetwork if feed_forward else neat.nn.RecurrentNetwork
    observations = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
    for genome in population.genomes.values():
        for _ in range(random.randrange(40)):
            genome.mutate(population.genome_config)
        network = network_type.create(genome, population._config)
        wanted = np.clip([network.activate(seen.tolist()) for seen in observations], -1, 1)
        (policy,) = unpack(pack([to_policy(genome, interface, not feed_forward)]))
        assert compiled(policy, observations) == pytest.approx(wanted, abs=1e-6)
        assert exported(policy, observations) == pytest.approx(wanted, abs=1e-6)


def test_dense_network_with_normalisation_matches_numpy():
    draw = np.random.default_rng(0).normal
    w1, b1, w2, b2 = draw(0, 0.2, (64, 24)), draw(size=64), draw(0, 0.2, (4, 64)), draw(size=4)
    shift, scale, seen = draw(size=24), draw(size=24), draw(size=(9, 24)).astype(np.float32)
    policy = replace(
        dense_policy([(w1, b1, "relu"), (w2, b2, "identity")]), shift=shift, scale=scale
    )
    wanted = np.clip(np.maximum((seen - shift) * scale @ w1.T + b1, 0) @ w2.T + b2, -1, 1)
    assert compiled(policy, seen) == pytest.approx(wanted, abs=1e-6)
    assert exported(policy, seen) == pytest.approx(wanted, abs=1e-6)


def test_policies_survive_a_file():
    policies = [replace(linear_policy(seed, 3 + seed), recurrent=seed == 1) for seed in range(3)]
    for before, after in zip(
        policies, decode_policies(encode_policies(policies), "x"), strict=True
    ):
        assert before.recurrent == after.recurrent
        assert all(np.array_equal(getattr(before, name), getattr(after, name)) for name in ARRAYS)


def test_any_index_out_of_range_is_refused():
    draw = np.random.default_rng(0)
    for _ in range(200):
        arrays = pack([linear_policy(0), linear_policy(1)])
        name = draw.choice(
            ["sizes", "activation", "aggregation", "link_count", "source", "outputs"]
        )
        values = arrays[name][..., :4] if name == "sizes" else arrays[name]
        values[tuple(draw.integers(values.shape))] = draw.choice([-1, -(2**31), 97, 2**31 - 1])
        with pytest.raises(InputError):
            unpack(arrays)


def test_feed_forward_node_cannot_read_itself():
    arrays = pack([linear_policy(0)])
    arrays["source"][23] = 24
    with pytest.raises(InputError, match="has not computed"):
        unpack(arrays)


@pytest.mark.parametrize("keep", [0, 10, 500, -5])
def test_truncated_file_is_named(keep):
    with pytest.raises(InputError, match=r"champions\.npz is damaged"):
        decode_policies(encode_policies([linear_policy(0)])[:keep], "champions.npz")
