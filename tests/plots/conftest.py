import numpy as np
import pytest

import nngraph


@pytest.fixture
def classifier():
    """Two inputs; the class is the larger of them. Its own data has one row that it gets wrong."""
    data = {"inputs": [[1, 0], [2, 1], [0, 1], [1, 3], [3, 2]], "targets": ["$a$", "$a$", "_b", "_b", "_b"]}
    spec = {
        "inputs": ["x"],
        "outputs": ["y"],
        "nodes": {
            "x": {"labels": ["left", "right"]},
            "y": {"labels": ["$a$", "_b"], "activation": "softmax"},
        },
        "edges": [{"from": "x", "to": "y", "weight": [[2, 0], [0, 2]], "id": "all"}],
        "train": [{"rule": "backprop", "data": data, "epochs": 5}],
    }
    return nngraph.load(spec)


@pytest.fixture
def patterns():
    return np.random.default_rng(0).choice([-1.0, 1.0], (2, 36))


@pytest.fixture
def memory(patterns):
    spec = {
        "outputs": ["m"],
        "nodes": {"m": {"shape": [6, 6], "activation": "sign"}},
        "edges": [{"from": "m", "to": "m", "connect": "others"}],
        "dynamics": {"update": "serial"},
    }
    net = nngraph.load(spec)
    net.fit(patterns, rule="hebb")
    return net
