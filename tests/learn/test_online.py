"""`learn`: a sample at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nngraph
from tests.nets import line, memory, perceptrons

X = np.random.default_rng(0).uniform(-1, 1, (40, 2))


@pytest.mark.parametrize("form", [int, float, bool, np.float32, lambda t: [t], lambda t: np.array([[t]])])
@pytest.mark.parametrize(("rule", "output"), [("perceptron", "sign"), ("delta", "sigmoid")])
def test_a_target_is_read_as_fit_reads_it(rule, output, form):
    net, twin = (perceptrons(2, 1, output=output) for _ in range(2))
    sides = (X[:, 0] > 0.2).astype(float)
    for x, side in zip(X, sides, strict=True):
        net.learn(x.tolist(), form(side), rule=rule, rate=0.3)
    twin.fit(X, sides, rule=rule, rate=0.3, epochs=1, shuffle=False)
    assert_allclose(net.parameters, twin.parameters)


def test_the_default_rate_slows_down_for_larger_samples():
    net = line(inputs=2, train=[{"rule": "delta"}])
    net.learn([0, 0], 0)
    for x in np.tile(100 * X, (10, 1)):
        net.learn(x, x @ [3, -2])
    assert_allclose(net.weights("x", "y").ravel(), [3, -2], atol=1e-2)


@pytest.mark.parametrize("x", [[np.nan, 1], [1e300, 1], [10**400, 1], np.array([1j, 1]), "12", [1], None])
def test_inputs_that_are_not_numbers_in_range_change_nothing(x):
    net = line(inputs=2, train=[{"rule": "delta"}], dtype="float32")
    net.learn([1, 1], 1)
    before = net.parameters.copy()
    with pytest.raises(nngraph.Error):
        net.learn(x, 1)
    assert_array_equal(net.parameters, before)


def test_a_rule_without_steps_says_so():
    with pytest.raises(nngraph.Error, match="all the data"):
        memory(2).learn([1, -1], rule="hebb")
