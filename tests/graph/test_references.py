import pytest

from nngraph import Error
from nngraph.graph.references import neuron_names, node_of, select


@pytest.fixture
def graph(graph_of):
    return graph_of({"h": {"size": 4}, "h.1": {}, "worm": {"labels": ["AVAL", "0", "a.b"]}, "y": {}})


@pytest.mark.parametrize(
    ("reference", "neurons"),
    [
        ("h", [0, 1, 2, 3]),
        ("h.2", [2]),
        ("h.-1", [3]),
        ("h.1:3", [1, 2]),
        ("h.0:9", [0, 1, 2, 3]),
        ("h.::-2", [3, 1]),
        ("h.1", [4]),  # A node's name wins over an index,
        ("worm.0", [6]),  # and so does a label.
        ("worm.a.b", [7]),
        (["y", "worm.AVAL", "h.0:2"], [8, 5, 0, 1]),
    ],
)
def test_a_reference_names_its_neurons(graph, reference, neurons):
    assert select(graph, reference).tolist() == neurons


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("wrom", "Did you mean 'worm'"),
        ("worm.aval", "Did you mean 'AVAL'"),
        ("AVAL", "Did you mean 'worm.AVAL'"),
        ("h.4", "0 to 3"),
        ("h.2:2", "takes no neuron"),
        ("h.0:4:0", "has no neuron"),
        ("h[2]", "h.2"),
        ("h, y", "brackets"),
        (None, "expected a reference"),
    ],
)
def test_a_wrong_reference_gets_a_remedy(graph, reference, words):
    with pytest.raises(Error, match=words):
        select(graph, reference)


def test_each_neurons_name_selects_it_alone(graph):
    assert select(graph, neuron_names(graph, range(graph.size))).tolist() == list(range(graph.size))
    assert [node_of(graph, k).name for k in (3, 4, 7)] == ["h", "h.1", "worm"]
