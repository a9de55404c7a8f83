"""Where the neurons of a node lie on its grid."""

import numpy as np

from nngraph.arrays import Floats, Ints
from nngraph.errors import Error
from nngraph.graph.model import Neurons, Node
from nngraph.graph.references import node_of

ROW_HEIGHT = np.sqrt(3) / 2
"""The distance between two rows of hexagons whose neighbours are 1 apart."""


def positions(node: Node) -> tuple[Floats, Floats]:
    """Each neuron's coordinates, with neighbours 1 apart, and each axis's period: 0 unless it wraps."""
    coordinates = np.indices(node.shape, float).reshape(len(node.shape), -1).T.copy()
    period = np.array(node.shape, float) * node.spec.wrap
    if node.spec.grid == "hex":
        coordinates[:, 1] += coordinates[:, 0] % 2 / 2
        coordinates[:, 0] *= ROW_HEIGHT
        period[0] *= ROW_HEIGHT
    return coordinates, period


def only_node(graph: Neurons, neurons: Ints, field: str) -> Node:
    """The one node that holds all these neurons of an edge's `field`."""
    node = node_of(graph, neurons.min())
    if neurons.max() >= node.stop:
        raise Error(
            "this edge goes by places on a grid, so each end must lie in one node. Split it.", (field,)
        )
    return node


def overlay(graph: Neurons, sources: Ints, targets: Ints) -> tuple[Floats, Floats, Floats]:
    """The places of both ends on the sources' grid, over which the targets' is stretched; and its period."""
    source, target = only_node(graph, sources, "from"), only_node(graph, targets, "to")
    if len(source.shape) != len(target.shape):
        shapes = (
            f"{source.name!r} has the shape {list(source.shape)} and {target.name!r} {list(target.shape)}"
        )
        raise Error(f"{shapes}, so they have no distances. Give both as many axes.", ("to",))
    (here, period), (there, _) = positions(source), positions(target)
    if source.shape != target.shape:
        there = (there + 0.5) * np.divide(source.shape, target.shape) - 0.5
    np.remainder(there, period, out=there, where=period > 0)
    return here[sources - source.start], there[targets - target.start], period


def squared_distances(here: Floats, there: Floats, period: Floats, i: Ints, j: Ints) -> Floats:
    """From each ``here[i]`` to its ``there[j]``, the short way round."""
    total = np.zeros(np.broadcast_shapes(i.shape, j.shape))
    for axis, length in enumerate(period):
        gap = np.abs(here[i, axis] - there[j, axis])
        total += (np.minimum(gap, length - gap) if length else gap) ** 2
    return total
