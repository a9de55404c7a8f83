import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.signal import correlate

from nngraph import Error
from nngraph.graph.access import weights
from nngraph.graph.grids import positions


@pytest.fixture
def inside(graph_of):
    """The weights of one edge from a node to itself."""

    def inside(node, connect, **fields):
        node = {"size": node} if isinstance(node, int) else node
        edge = {"from": "n", "to": "n", "connect": connect, "weight": 1} | fields
        return weights(graph_of({"n": node}, edge), "n", "n")

    return inside


@pytest.fixture
def between(graph_of):
    def between(a, b, **fields):
        return weights(graph_of({"a": a, "b": b}, {"from": "a", "to": "b", **fields}), "a", "b")

    return between


def test_the_plain_patterns(inside):
    assert (inside(3, "all") == 1).all()
    assert (inside(3, "others") == 1 - np.eye(3)).all()
    assert (inside(3, "one_to_one", weight=[4, 5, 6]) == np.diag([4, 5, 6])).all()
    assert inside(2, {"pairs": [[1, 0], [0, 1], [1, 0]]}, weight=[1, 2, 4]).tolist() == [[0, 2], [5, 0]]
    assert inside(2, "others", weight=[[1, 2], [3, 4]], scale=-1).tolist() == [[0, -2], [-3, 0]]


def test_others_goes_by_neuron_and_not_by_position(graph_of):
    graph = graph_of({"n": {"size": 3}}, {"from": "n.0:2", "to": "n.1:3", "connect": "others", "weight": 1})
    assert weights(graph, "n", "n").tolist() == [[0, 1, 1], [0, 0, 1], [0, 0, 0]]


def test_a_sparse_weight_gives_the_connections(graph_of):
    matrix = sparse.random_array((30, 20), density=0.1, rng=0).tocsr()
    graph = graph_of({"a": {"size": 30}, "b": {"size": 20}}, {"from": "a", "to": "b", "weight": matrix})
    assert graph.edges[0].size == 60
    assert (weights(graph, "a", "b") == matrix.toarray()).all()


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("p", [0, 1e-300, 0.05, 0.9, 1])
def test_random_has_its_density(inside, p, symmetric):
    matrix = inside(300, {"random": p}, symmetric=symmetric)
    assert matrix.max() <= 1
    assert matrix.mean() == pytest.approx(p, abs=0.006)


@pytest.mark.parametrize("k", [1, 10, 40, 99])
def test_fan_in_gives_each_target_k_different_sources(inside, k):
    matrix = inside(100, {"fan_in": k, "self_loops": False})
    assert (matrix.sum(axis=0) == k).all() and matrix.max() == 1 and not matrix.trace()
    assert matrix[:50].sum() == pytest.approx(50 * k, abs=25 * k**0.5)


@pytest.mark.parametrize(
    ("node", "radius", "pairs"),
    [
        ({"shape": [3, 3]}, 1, 12),
        ({"shape": [3, 3]}, 1.5, 20),
        ({"shape": [3, 3], "grid": "hex"}, 1, 16),
        ({"shape": [4, 4], "wrap": True}, 1, 32),
        ({"shape": [4, 5], "grid": "hex", "wrap": True}, 1, 60),
        ({"size": 10, "wrap": True}, 2, 20),
    ],
)
def test_radius_joins_the_neighbours(inside, node, radius, pairs):
    matrix = inside(node, {"radius": radius})
    assert np.triu(matrix, 1).sum() == pairs and (matrix == matrix.T).all() and matrix.diagonal().all()


def test_radius_stretches_the_targets_grid_over_the_sources(between):
    pooling = between({"size": 6}, {"size": 3}, connect={"radius": 0.5}, weight=1)
    assert (pooling == np.eye(3).repeat(2, axis=0)).all()


def test_hexagons_are_one_apart(graph_of):
    places, period = positions(graph_of({"n": {"shape": [2, 2], "grid": "hex"}}).nodes["n"])
    assert np.linalg.norm(places - places[2], axis=1) == pytest.approx([1, 1, 0, 1])
    assert not period.any()


def test_a_mexican_hat_is_a_difference_of_gaussians_round_the_ring(inside):
    hat = {"excite": 3, "inhibit": 2, "narrow": 1, "wide": 2}
    d = np.array([0, 1, 2, 3, 2, 1])
    matrix = inside({"size": 6, "wrap": True}, "all", weight={"mexican_hat": hat})
    assert matrix[0] == pytest.approx(3 * np.exp(-(d**2) / 2) - 2 * np.exp(-(d**2) / 8))


@pytest.mark.parametrize(
    ("mode", "stride", "shape"), [("valid", 1, [4, 5]), ("valid", 2, [2, 3]), ("same", 1, [6, 7])]
)
def test_a_kernel_correlates(between, mode, stride, shape):
    picture, kernel = np.random.default_rng(0).normal(size=(6, 7)), np.arange(9.0).reshape(3, 3)
    connect = {"kernel": [3, 3], "stride": stride}
    matrix = between({"shape": [6, 7]}, {"shape": shape}, connect=connect, weight=kernel)
    assert picture.ravel() @ matrix == pytest.approx(
        correlate(picture, kernel, mode)[::stride, ::stride].ravel()
    )


def test_a_kernel_has_channels_and_maps(between):
    rng = np.random.default_rng(0)
    picture, kernels = rng.normal(size=(2, 4, 4)), rng.normal(size=(3, 2, 2, 2))
    matrix = between({"shape": [2, 4, 4]}, {"shape": [3, 3, 3]}, connect={"kernel": [2, 2]}, weight=kernels)
    assert picture.ravel() @ matrix == pytest.approx(
        np.ravel([correlate(picture, k, "valid") for k in kernels])
    )


def test_a_kernel_wraps_with_its_source(inside):
    assert inside({"size": 4, "wrap": True}, {"kernel": 3}, weight=[1, 2, 3])[:, 0].tolist() == [2, 3, 0, 1]


def test_a_small_world_has_short_paths_and_keeps_its_clusters(inside):
    ring, world = (nx.Graph(inside(200, {"small_world": {"k": 6, "p": p}})) for p in (0, 0.1))
    assert nx.utils.edges_equal(ring.edges, nx.watts_strogatz_graph(200, 6, 0).edges)
    assert world.size() == world.size("weight") == 600 and not nx.number_of_selfloops(world)
    assert nx.average_shortest_path_length(world) < nx.average_shortest_path_length(ring) / 3
    assert nx.average_clustering(world) > 0.35


def test_scale_free_wiring_grows_hubs(inside):
    matrix = inside(1000, {"scale_free": 3})
    degrees = matrix.sum(axis=0)
    assert (matrix == matrix.T).all() and matrix.max() == 1 and not matrix.trace()
    assert degrees.mean() == pytest.approx(6, abs=0.2) and np.median(degrees) <= 4 and degrees.max() > 50


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("share", [0.3, 1])
def test_rewiring_moves_its_share_and_keeps_every_degree(inside, share, symmetric):
    connect = {"random": 0.03, "self_loops": False}
    before, after = (inside(300, connect, symmetric=symmetric, rewire=r) for r in (0, share))
    assert (before.sum(axis=0) == after.sum(axis=0)).all() and (before.sum(axis=1) == after.sum(axis=1)).all()
    assert after.max() == 1 and not after.trace()
    assert (before > after).sum() / before.sum() == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize(
    ("connect", "weight", "symmetric", "expected"),
    [
        ("all", 1, True, [[1, 1], [1, 1]]),
        ("others", [[0, 2], [4, 0]], "mean", [[0, 3], [3, 0]]),
        ({"pairs": [[1, 0]]}, [5], "mean", [[0, 5], [5, 0]]),
        ({"pairs": [[0, 1], [1, 0], [0, 1], [1, 1]]}, [1, 3, 2, 7], True, [[0, 3], [3, 7]]),
    ],
)
def test_both_directions_of_a_symmetric_edge_are_one_connection(inside, connect, weight, symmetric, expected):
    assert inside(2, connect, weight=weight, symmetric=symmetric).tolist() == expected


def test_a_symmetric_edge_stores_each_weight_once(graph_of):
    graph = graph_of({"n": {"size": 5}}, {"from": "n", "to": "n", "connect": "others", "symmetric": True})
    assert (graph.edges[0].weights.size, graph.edges[0].size) == (10, 20)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"connect": "others", "weight": np.tri(4), "symmetric": True}, "n.0 → n.1 has the weight 0.*mean"),
        ({"connect": {"pairs": [[0, 4]]}}, r"pairs\[0\]\[1\]: `to` has no neuron 4"),
        ({"connect": {"pairs": [[0, 1]]}, "weight": [1, 2]}, "2 values for 1 connections"),
        ({"connect": "one_to_one", "to": "n.0:3"}, "has 4 neurons and `to` has 3"),
        ({"connect": "all", "to": "n.0:3", "weight": np.ones((3, 4))}, "3 × 4.*4 × 3.*Transpose"),
        ({"connect": {"fan_in": 5}}, "only 4 sources"),
        ({"connect": {"kernel": 2}, "to": "n.0:2"}, r"shape \[3\], or \[4\]"),
        ({"connect": {"small_world": {"k": 3}}}, "even"),
        ({"connect": "all", "weight": 1e308, "scale": 10}, "too large for float64"),
    ],
)
def test_wiring_that_does_not_fit_is_refused(inside, fields, words):
    with pytest.raises(Error, match=words):
        inside(4, **fields)


def test_default_weights_are_glorot_uniform(between):
    matrix = between({"size": 100}, {"size": 50})
    assert np.abs(matrix).max() == pytest.approx(0.2, abs=0.001) and np.abs(matrix).max() <= 0.2
    assert matrix.std() == pytest.approx(0.2 / 3**0.5, rel=0.03)


def test_drawn_weights_follow_their_distribution_within_bounds(between):
    matrix = between({"size": 100}, {"size": 100}, weight={"normal": [3, 2]})
    assert (matrix.mean(), matrix.std()) == pytest.approx((3, 2), abs=0.08)
    assert between({"size": 9}, {"size": 9}, weight={"uniform": [-1, 1]}, bounds=[0, None]).min() == 0
