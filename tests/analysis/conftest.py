import numpy as np
import pytest

import nngraph


@pytest.fixture
def loop():
    """Makes one node `m` that feeds itself by a matrix, or by ``{delay: matrix}``."""

    def make(weights, activation="sign", update="parallel", dynamics=None, **node):
        layers = weights if isinstance(weights, dict) else {None: weights}
        edges = [
            {"from": "m", "to": "m", "weight": np.asarray(matrix, float)}
            | ({} if delay is None else {"delay": delay})
            for delay, matrix in layers.items()
        ]
        nodes = {"m": {"size": len(edges[0]["weight"]), "activation": activation, **node}}
        dynamics = {"update": update, **(dynamics or {})}
        return nngraph.load({"outputs": ["m"], "nodes": nodes, "edges": edges, "dynamics": dynamics})

    return make
