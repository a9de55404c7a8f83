import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nngraph import Error
from nngraph.data import classes
from nngraph.data.prepare import prepare


def learn(graph, labels, **options):
    return prepare(graph, (np.zeros(len(labels)), labels), targets="required", **options)


@pytest.mark.parametrize(
    ("node", "labels", "names", "targets"),
    [
        ({"size": 2}, ["b", "a"], ["a", "b"], [[0, 1], [1, 0]]),
        ({"size": 2, "activation": "tanh"}, ["b", "a"], ["a", "b"], [[-1, 1], [1, -1]]),
        ({"labels": ["z", "a"]}, ["A", "z"], ["z", "a"], [[0, 1], [1, 0]]),
        ({"labels": ["z", "a"]}, [1, 0], ["z", "a"], [[0, 1], [1, 0]]),
        ({"labels": ["z", "a"]}, [2, 1], ["z", "a"], [[0, 1], [1, 0]]),
        ({"size": 2}, [10, 9.0], ["9", "10"], [[0, 1], [1, 0]]),
        ({"size": 3}, [2, 0], ["0", "1", "2"], [[0, 0, 1], [1, 0, 0]]),
        ({"size": 2}, ["a", "A"], ["A", "a"], [[0, 1], [1, 0]]),
        (
            {"activation": "sigmoid"},
            ["Rock", "mine", "rock ", "rock"],
            ["mine", "rock"],
            [[1], [0], [1], [1]],
        ),
        ({"activation": "sign"}, [2, 4], ["2", "4"], [[-1], [1]]),
        ({"activation": "step"}, [2, 1], ["1", "2"], [[1], [0]]),
        ({}, ["b", None, "a", ""], ["a", "b"], [[1], [np.nan], [0], [np.nan]]),
    ],
)
def test_classes_suit_the_outputs_and_are_found_again(network, node, labels, names, targets):
    graph = network({}, node)
    data = learn(graph, labels)
    assert_array_equal(data.train.targets, targets)
    assert classes.names(graph) == data.classes == names
    assert_array_equal(learn(graph, labels[:1], learn=False).train.targets, targets[:1])
    first = np.array(targets[:1], float)
    assert classes.decide(graph, 0.6 * first).tolist() == [
        first.argmax() if first.size > 1 else int(first[0, 0] > 0)
    ]


@pytest.mark.parametrize(
    ("node", "values", "implied"),
    [
        ({}, [1, 2], None),
        ({}, [0, 1], None),
        ({"activation": "tanh"}, [0, 1], None),
        ({"activation": "sigmoid"}, [0, 1], ["0", "1"]),
        ({"size": 2}, [[0, 1], [1, 0]], ["0", "1"]),
        ({"size": 2}, [[1, 1], [1, 0]], None),
    ],
)
def test_numbers_that_the_outputs_can_give_stay_numbers(network, node, values, implied):
    graph = network({}, node)
    data = learn(graph, values)
    assert_array_equal(data.train.targets, np.reshape(values, (2, -1)))
    assert data.classes == implied and classes.names(graph) is None


def test_classes_label_the_outputs_unless_that_would_change_a_reference(network):
    free, referred = network({}, {"size": 2}), network({}, {"size": 2}, edges=[{"from": "x", "to": "y.1"}])
    learn(free, [1, 2])
    learn(referred, [1, 2])
    assert free.nodes["y"].labels == ["1", "2"] == classes.names(referred) and not referred.nodes["y"].labels


@pytest.mark.parametrize(
    ("node", "labels", "words"),
    [
        ({"size": 2}, ["a", "b", "c"], "3 classes .* can tell 2 apart"),
        ({"size": 3}, ["a", "b"], "2 classes .* can tell 3 apart"),
        ({"labels": ["setosa", "b"]}, ["b", "setsoa"], "row 1: there is no class 'setsoa'. Did you mean"),
        ({}, [1.5, 2.5, "about 3"], "row 2: .*'about 3'"),
        ({}, [1.5, 1.5, 1.5, "#DIV/0!"], "row 3: .*'#DIV/0!'"),
        ({"size": 2}, [0.5, 1], "1 target, but the network has 2 outputs"),
    ],
)
def test_classes_that_do_not_fit_are_refused(network, node, labels, words):
    with pytest.raises(Error, match=words):
        learn(network({}, node), labels)
