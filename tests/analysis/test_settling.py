from collections import Counter

import numpy as np
import pytest

import nngraph

PAIR = [[0, 1], [1, 0]]


def settles(net, random):
    """Whether 64 random starts all settle."""
    state = {name: random.uniform(-1, 1, (64, node.size)) for name, node in net.core.nodes.items()}
    for name, node in net.core.nodes.items():
        if node.spec.activation in ("sign", "step"):
            state[name] = np.where(state[name] > 0, 1, -(node.spec.activation == "sign"))
    return (net.run(state=state).status == "settled").all()


@pytest.mark.parametrize(
    ("weights", "fields", "words"),
    [
        (PAIR, {}, "cycle of 2"),
        ([[0, 1], [-1, 0]], {"update": "serial"}, "not symmetric: m.0 → m.1 is 1 and the way back -1"),
        ([[-2, 1], [1, 0]], {"update": "serial"}, "m.0 inhibits itself"),
        ({1: PAIR}, {"update": "serial"}, "update together"),
        ({2: PAIR}, {"update": "serial"}, "delay of 2"),
        (PAIR, {"update": "serial", "gain": [1, -1]}, "gain"),
        ({0: [[0, 0], [1, 0]], 1: [[0, 1], [0, 0]]}, {"update": "serial"}, "without delay are not symmetric"),
        (PAIR, {"update": "serial", "temperature": 1}, "at random"),
        ([[-3]], {"activation": "tanh"}, "overshoot"),
        ([[-30]], {"activation": "tanh", "tau": 0.1}, "Lower `dt`"),
        ([[-3]], {"activation": "tanh", "gain": 2, "leak": 0.5}, "overshoot"),
        ([[0.6, -0.9], [0.9, 0.6]], {"activation": "tanh"}, "singular value is 1.082"),
        ({1: [[0.9]], 2: [[-1.1]]}, {"activation": "tanh"}, "is 2, not below 1"),
        ([[-1]], {"activation": "linear"}, "is 1, not below 1"),
        (PAIR, {"activation": "winner"}, "needs sums"),
    ],
)
def test_counter_examples_are_not_sure_and_do_not_settle(loop, weights, fields, words):
    net = loop(weights, **fields)
    verdict = net.settling()
    assert not verdict.sure and words in str(verdict)
    assert not settles(net, np.random.default_rng(0))


def test_a_spectral_radius_below_one_is_not_enough(loop):
    weights = np.array([[-3, 1.24], [-5.968, 2.416]]).T  # both eigenvalues have a modulus of 0.39
    net = loop(weights, "tanh")
    assert np.abs(np.linalg.eigvals(weights)).max() < 0.4
    assert not net.settling().sure and not settles(net, np.random.default_rng(0))
    assert loop(weights, "linear").settling().sure


@pytest.mark.parametrize(
    ("weights", "fields", "theorem"),
    [
        (PAIR, {"update": "serial"}, "Hopfield's conditions"),
        (PAIR, {"update": "random", "activation": "step", "tie": "hold"}, "Hopfield's conditions"),
        ([[1, 1], [1, 1]], {}, "Hopfield's conditions"),
        ([[0, 9], [9, 0]], {"activation": "tanh", "tau": 1}, "energy of graded neurons"),
        ([[0, 9], [9, 0]], {"activation": "tanh", "update": "serial"}, "energy of graded neurons"),
        ([[0, 3], [-3, 0]], {"activation": "sigmoid"}, "contraction"),
        ([[0.6, -0.7], [0.7, 0.6]], {"activation": "tanh"}, "contraction"),
        ({1: [[0.4]], 5: [[-0.5]]}, {"activation": {"table": [[0, 0], [1, 1]]}}, "contraction"),
    ],
)
def test_examples_are_sure_and_settle(loop, weights, fields, theorem):
    net = loop(weights, **fields)
    verdict = net.settling()
    assert verdict.sure and [reason.theorem for reason in verdict.reasons] == [theorem]
    assert settles(net, np.random.default_rng(0))


def test_two_layers_that_take_turns_are_sure():
    weights = np.random.default_rng(0).normal(size=(5, 4))
    nodes = {"a": {"size": 5, "activation": "sign"}, "b": {"size": 4, "activation": "sign"}}
    edges = [
        {"from": "a", "to": "b", "weight": weights},
        {"from": "b", "to": "a", "weight": weights.T, "delay": 1},
    ]
    net = nngraph.load({"outputs": ["a"], "nodes": nodes, "edges": edges})
    assert net.settling().sure and all(each.period == 1 for each in net.attractors())


def test_a_threshold_after_a_value_that_only_nears_its_limit_is_not_sure():
    nodes = {"a": {"state": 1}, "b": {"activation": "sign"}}
    edges = [{"from": "a", "to": "a", "weight": -0.9}, {"from": "a", "to": "b", "weight": 1}]
    net = nngraph.load({"outputs": ["b"], "nodes": nodes, "edges": edges})
    assert not net.settling().sure and net.run().status != "settled"


@pytest.mark.parametrize("rule", ["hebb", "storkey", "pseudo_inverse"])
def test_every_memory_rule_meets_hopfields_conditions(rule):
    nodes, edges = {"m": {"size": 60, "activation": "sign"}}, [{"from": "m", "to": "m", "connect": "others"}]
    net = nngraph.load({"outputs": ["m"], "nodes": nodes, "edges": edges, "dynamics": {"update": "serial"}})
    assert not net.settling().sure
    net.fit(np.random.default_rng(0).choice([-1, 1], (15, 60)), rule=rule)
    assert net.settling().sure


def test_many_small_loops_are_judged_together(loop):
    assert loop(np.eye(200), "sign").settling().sure
    assert not loop(np.diag([1] * 199 + [-1]), "sign").settling().sure


def random_loop(loop, random):
    size, update = int(random.integers(1, 6)), str(random.choice(["parallel", "serial", "random"]))
    activation = str(random.choice(["sign", "step", "tanh", "sigmoid", "ramp", "linear", "relu", "sin"]))
    is_binary, layers = activation in ("sign", "step"), {}
    for delay in random.choice([1, 1, 1, 2] if update == "parallel" else [0, 0, 0, 1], random.integers(1, 3)):
        weights = random.integers(-2, 3, (size, size)) * (1 if is_binary else random.choice([0.1, 0.3, 1]))
        weights = weights + weights.T if random.random() < 0.7 else weights
        np.fill_diagonal(
            weights, random.choice([weights.diagonal(), 0 * weights[0], np.abs(weights.diagonal())])
        )
        layers[int(delay)] = weights
    extras = [{}, {"tie": "hold"}] if is_binary else [{}, {"leak": 0.4}, {"tau": 0.3}, {"gain": 2}]
    node = extras[random.integers(len(extras))] | {"threshold": random.integers(-1, 2, size).tolist()}
    return loop(layers, activation, update, {"max_ticks": 100_000}, **node)


def test_no_random_network_is_wrongly_called_sure(loop):
    random, theorems = np.random.default_rng(0), Counter()
    for _ in range(400):
        net = random_loop(loop, random)
        verdict = net.settling()
        if verdict.sure:
            theorems.update(reason.theorem for reason in verdict.reasons)
            assert settles(net, random), net.spec
        elif "none longer" in str(verdict) and len(verdict.reasons) == 1 == len(net.structure().loops):
            assert max(each.period for each in net.attractors()) <= 2
    assert len(theorems) == 3 and min(theorems.values()) >= 20
