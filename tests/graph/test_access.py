import numpy as np
import pytest

from nngraph import Error
from nngraph.graph.access import set_thresholds, set_weights, thresholds, weights


@pytest.fixture
def graph(graph_of):
    return graph_of(
        {"x": {"size": 3}, "m": {"size": 2}, "y": {}},
        {"from": "x", "to": "m", "weight": [[1, 2], [3, 4], [5, 6]]},
        {"from": "m", "to": "m", "connect": "others", "symmetric": True, "weight": 7},
        {"from": "m", "to": "y", "weight": 1, "id": "now"},
        {"from": "m.0", "to": "y", "weight": 2, "delay": 1, "id": "late"},
        {"from": "x.0", "to": "y", "connect": {"pairs": [[0, 0], [0, 0]]}, "weight": [3, 4]},
    )


def test_weights_follow_the_references_and_add_over_delays(graph):
    assert weights(graph, ["x.2", "x.0", "x.2"], "m.1").tolist() == [[6], [2], [6]]
    assert weights(graph, "m", "y").tolist() == [[3], [1]]
    assert weights(graph, "late").tolist() == [[2]]
    assert weights(graph, "y", "x").tolist() == [[0, 0, 0]]


def test_what_is_written_is_read_back(graph):
    for source, target, values in [
        ("x.1:3", "m", np.eye(2)),
        ("m", "m", [[0, 5], [5, 0]]),
        ("x.0", "y", [[9]]),
    ]:
        set_weights(graph, source, target, values)
        assert (weights(graph, source, target) == values).all()
    set_weights(graph, "late", 10)
    set_thresholds(graph, ["y", "m"], [1, 2, 3])
    assert weights(graph, "m", "y").tolist() == [[11], [1]]
    assert thresholds(graph, "m").tolist() == [2, 3]
    assert graph.revision == 5


def test_writing_what_was_read_changes_nothing(graph):
    before, everything = graph.values.copy(), ["x", "m", "y"]
    set_weights(graph, everything, everything, weights(graph, everything, everything))
    assert (graph.values == before).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("m", "m", [[1, 5], [5, 0]]), "no connection m.0 → m.0"),
        (("m", "m", [[0, 5], [6, 0]]), "shares its weight"),
        (("m", "y", [[0], [0]]), "several delays"),
        (("x", "m", np.ones((2, 3))), "Transpose"),
        (("x", "m", np.nan), "finite"),
        (("y", "x", 1), "no connection leads"),
        (("lat", 1), "Did you mean 'late'"),
    ],
)
def test_a_refused_write_changes_nothing(graph, arguments, words):
    before = graph.values.copy()
    with pytest.raises(Error, match=words):
        set_weights(graph, *arguments)
    assert (graph.values == before).all()


def test_thresholds_need_one_value_or_one_each(graph):
    with pytest.raises(Error, match="3 thresholds for 2 neurons"):
        set_thresholds(graph, "m", [1, 2, 3])
