import networkx as nx
import numpy as np
import pytest

from nngraph import Error
from nngraph.graph.references import select

NODES = {"x": {}, "a": {"size": 3}, "b": {"size": 3}, "y": {}}


def edge(source, target, **fields):
    return {"from": source, "to": target, **fields}


@pytest.mark.parametrize(
    ("edges", "update", "delays"),
    [
        ([edge("b", "y"), edge("b", "a"), edge("x", "b")], None, [0, 0, 0]),
        ([edge("x", "a"), edge("a", "a", connect={"pairs": [[0, 1]]})], None, [0, 1]),
        ([edge("a.0", "a.1"), edge("a.1", "a.2")], None, [0, 0]),
        ([edge("a.0", "a.1"), edge("a.1", "a.0"), edge("a.1", "a.2")], None, [1, 1, 0]),
        ([edge("a", "b"), edge("b", "a", delay=2)], None, [0, 2]),
        ([edge("x", "a"), edge("a", "x")], None, [0, 0]),
        ([edge("x", "a", symmetric=True)], None, [0]),
        ([edge("a", "b"), edge("b", "a", delay=0), edge("b", "y")], "parallel", [1, 0, 0]),
        ([edge("a", "b", symmetric=True)], "parallel", [1]),
        ([edge("a", "b"), edge("b", "a"), edge("a", "a")], "serial", [0, 0, 0]),
    ],
)
def test_only_feedback_under_parallel_update_is_delayed(graph_of, edges, update, delays):
    graph = graph_of(NODES, *edges, inputs=["x"], dynamics={"update": update})
    assert [edge.delay for edge in graph.edges] == delays


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        (
            [edge("a", "b"), edge("b", "y"), edge("y", "a")],
            r"edges\[2\]: the loop a → b → y → a .*delay: 1.*update",
        ),
        ([edge("a", "b", symmetric=True)], "a → b → a"),
        ([edge(["a", "b"], ["a", "b"])], "b → a → b"),
    ],
)
def test_a_loop_between_nodes_must_say_how_time_passes(graph_of, edges, words):
    with pytest.raises(Error, match=words) as caught:
        graph_of(NODES, *edges)
    assert len(caught.value.problems) == 1


def test_a_softmax_node_is_one_unit(graph_of):
    graph = graph_of({"n": {"size": 2, "activation": "softmax"}}, edge("n.0", "n.1"))
    assert graph.edges[0].delay == 1


@pytest.mark.parametrize("seed", range(40))
def test_feedback_is_what_lies_on_a_cycle_of_the_edges_as_written(graph_of, seed):
    rng = np.random.default_rng(seed)
    parts = ["x", "y", "a", "b", "a.0", "a.1:3", "b.0:2", "b.2"]
    edges = [
        edge(
            *rng.choice(parts, 2).tolist(), delay=rng.choice([None, None, 0, 1]), symmetric=rng.random() < 0.1
        )
        for _ in range(5)
    ]
    graph = graph_of(NODES, *edges, inputs=["x"], dynamics={"update": "parallel"})

    def arrows(written):
        pairs = [(s, t) for s in select(graph, written["from"]) for t in select(graph, written["to"])]
        return [(s, t) for s, t in pairs + [pair[::-1] for pair in pairs] * written["symmetric"] if t != 0]

    picture = nx.DiGraph([arrow for written in edges if not written["delay"] for arrow in arrows(written)])
    for written, built in zip(edges, graph.edges, strict=True):
        if written["delay"] is None:
            assert built.delay == any(nx.has_path(picture, t, s) for s, t in arrows(written))
