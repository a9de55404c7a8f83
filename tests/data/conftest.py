import pytest

from nngraph.graph.build import build
from nngraph.spec import Spec


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Builds a graph from its input and output node, in a scratch folder. No input node makes a memory."""
    monkeypatch.chdir(tmp_path)

    def make(x, y, **fields):
        nodes = {"y": y} if x is None else {"x": x, "y": y}
        return build(Spec(inputs=[] if x is None else ["x"], outputs=["y"], nodes=nodes, **fields))

    return make
