import networkx as nx
import pytest

import nngraph


def wired(pairs, inputs=(), outputs=("y",), **nodes):
    names = dict.fromkeys([*inputs, *outputs, *(name for pair in pairs for name in pair)])
    edges = [{"from": source, "to": target, "delay": 1} for source, target in pairs]
    nodes = {name.partition(".")[0]: {} for name in names} | nodes
    return nngraph.load({"inputs": list(inputs), "outputs": list(outputs), "nodes": nodes, "edges": edges})


@pytest.mark.parametrize(
    ("pairs", "kind", "depth"),
    [
        (["xh", "hy", "xy"], "feedforward", 2),
        (["xh", "hy", "yx"], "feedforward", 2),  # an input is held, whatever leads into it
        (["xh", "hh", "hy"], "self-feedback", 2),
        (["xh", "hh", "hy", "yh"], "feedback", 1),
    ],
)
def test_kind_and_depth(pairs, kind, depth):
    found = wired(pairs, ["x"]).structure()
    assert (found.kind, found.depth) == (kind, depth)


def test_idle_neurons_are_named_by_node_or_one_by_one():
    net = wired([("x", "h.0"), ("h.0:2", "y"), ("y", "d")], ["x"], h={"size": 3}, d={"size": 5})
    found = net.structure()
    assert found.unreached == ["h.1", "h.2"] and found.dead_ends == ["h.2", "d"]
    assert "No input reaches: h.1, h.2" in str(found)


def test_tiles_and_competition_pass_signals_on():
    tiles = {"tiles": {"tilings": 2, "resolution": 3, "range": [[0, 1]]}}
    found = wired(["xc", "cy"], ["x"], c=tiles).structure()
    assert (found.depth, found.unreached, found.dead_ends) == (2, [], [])
    net = wired([("x", "w.0"), ("w.1", "y")], ["x"], w={"size": 2, "activation": "winner"})
    assert net.structure().unreached == net.structure().dead_ends == []


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_agree_with_networkx(seed):
    G = nx.relabel_nodes(nx.gnp_random_graph(30, 0.055, seed, directed=True), str)
    found = nngraph.from_networkx(G, inputs=["0"], outputs=["1"], delay=1).structure()
    G.remove_edges_from(list(G.in_edges("0")))
    loops = {frozenset(part) for part in nx.strongly_connected_components(G) if len(part) > 1}
    assert {frozenset(loop.neurons) for loop in found.loops} == loops
    assert all(nx.is_path(G, [*loop.cycle, loop.cycle[0]]) for loop in found.loops)
    assert found.depth == nx.dag_longest_path_length(nx.condensation(G))
    assert set(found.unreached) == set(G) - nx.descendants(G, "0") - {"0"}
    assert set(found.dead_ends) == set(G) - nx.ancestors(G, "1") - {"1"}
