from pathlib import Path

import numpy as np
import pytest

from nngraph import Error
from nngraph.spec import validate
from nngraph.spec.phases import Memorise


def data(value):
    return validate(Memorise, {"rule": "hebb", "data": value}).model_dump(exclude_none=True)["data"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (Path("a.csv"), "a.csv"),
        (["a.png", Path("b.png")], ["a.png", "b.png"]),
        (np.eye(2), [[1, 0], [0, 1]]),
        ({"inputs": [[1]], "targets": np.array([np.nan])}, {"inputs": [[1]], "targets": [None]}),
        (
            {"file": "a.csv", "inputs": "0:4", "targets": 4},
            {"file": "a.csv", "inputs": ["0:4"], "targets": [4]},
        ),
    ],
)
def test_every_form_dumps_as_plain_data(given, kept):
    assert data(given) == kept


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (3, "expected a path"),
        ({}, "no data here"),
        ({"file": 3}, "data.file: expected a path"),
        ({"file": "a", "test": 30}, "data.test: must be below 1"),
        ({"file": "a", "inputs": [[1, 2]]}, r"data.inputs\[0\]"),
        ({"file": "a", "tragets": [1]}, "Did you mean 'targets'"),
        ({"inputs": "x"}, "give a `file`"),
    ],
)
def test_a_mistake_gives_one_problem(given, words):
    with pytest.raises(Error, match=words) as caught:
        data(given)
    assert len(caught.value.problems) == 1
