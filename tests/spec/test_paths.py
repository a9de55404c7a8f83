import numpy as np
import pytest

from nngraph import Error, Spec
from nngraph.spec.paths import with_fields

SPEC = Spec(
    outputs="a.b",
    nodes={"a": {"gain": [1, 2], "size": 2}, "a.b": {}},
    edges=[{"from": "a", "to": "a"}, {"from": "a", "to": "a.b", "id": "out"}],
    train=[{"rule": "ridge", "data": "d.csv"}],
)


def test_paths_reach_fields_whether_or_not_they_were_written():
    changes = {
        "nodes.a.b.size": np.int64(3),
        "nodes.a.gain.1": 5,
        "edges[0].connect.random": 0.5,
        "edges.out.delay": 2,
        "train.ridge.data.test": 0.2,
        "dynamics.dt": 1,
    }
    changed = Spec(**with_fields(SPEC, changes))
    assert (changed.nodes["a.b"].size, changed.nodes["a"].gain.tolist()) == (3, [1, 5])
    assert (changed.edges[0].connect.random, changed.edges[1].delay, changed.dynamics.dt) == (0.5, 2, 1)
    assert (changed.train[0].data.file, changed.train[0].data.test) == ("d.csv", 0.2)
    assert SPEC.nodes["a"].gain.tolist() == [1, 2] and SPEC.edges[1].delay is None


@pytest.mark.parametrize(
    ("path", "remedy"),
    [("rate", "train.0.rate"), ("nodes.c.size", "'a.b'"), ("edges.2.delay", "'out'"), ("train.rate", "'0'")],
)
def test_a_path_that_leads_nowhere_says_what_there_is(path, remedy):
    with pytest.raises(Error, match=f"{path}: .*{remedy}"):
        with_fields(SPEC, {path: 1})
