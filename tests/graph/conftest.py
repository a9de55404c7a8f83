import pytest

from nngraph import formats
from nngraph.graph.build import build


@pytest.fixture
def graph_of():
    """Builds the graph of these nodes and edges, with the last node as its output."""

    def graph_of(nodes, *edges, **fields):
        return build(
            formats.read({"outputs": [[*nodes][-1]], "nodes": nodes, "edges": list(edges), **fields})
        )

    return graph_of
