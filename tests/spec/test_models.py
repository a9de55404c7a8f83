import copy
import json

import numpy as np
import pytest

from nngraph import Error
from nngraph.spec import EdgeSpec, NodeSpec, Spec, validate
from nngraph.spec.phases import Phase


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sise": 2}, "sise: unknown key 'sise'. Did you mean 'size'?"),
        ({"units": 2}, "Did you mean 'size'?"),
        ({"size": 0}, "size: must be at least 1, not 0."),
        ({"size": 2.5}, "expected a whole number, not 2.5."),
        ({"activation": "Sigmod"}, "Did you mean 'sigmoid'?"),
        ({"activation": {"table": [[0, 0], [0, 1]]}}, "activation.table[1]: s must be larger"),
        ({"gain": [1, "high"]}, "gain[1]: expected a number, not 'high'."),
        ({"gain": np.array([1, np.inf])}, "gain[1]: expected a finite number"),
        ({"gain": [[1]]}, "a list with one for each neuron"),
        ({"state": {"unifrom": [0, 1]}}, "Did you mean 'uniform'?"),
        ({"state": {"normal": [0, -1]}}, "cannot be negative"),
        ({"threshold": 0, "bias": 1}, "Give only one"),
        ({"tau": 1, "leak": 0.5}, "Give only one"),
        ({"leak": [1, 0]}, "above 0 and at most 1, not 0"),
        ({"activation": "sigmoid", "temperature": 1}, "only a `step` or `sign` neuron"),
        ({"activation": "sign", "temperature": {"start": 1, "end": 0}}, "decay: linear"),
        ({"size": 5, "shape": [2, 3]}, "not the size of shape"),
        ({"shape": [3, 3], "grid": "hex", "wrap": True}, "even number of rows"),
        ({"labels": ["a", "b", "a"]}, "'a' names more than one"),
        (
            {"tiles": {"tilings": 2, "resolution": 2, "range": [[1, 0]]}},
            "tiles.range[0]: [1, 0] is not a range",
        ),
        ({"tiles": {"tilings": 2, "resolution": 2, "range": [[0, 1]]}, "size": 6}, "`tiles` fix"),
    ],
)
def test_a_mistake_in_a_node_is_one_problem(fields, message):
    with pytest.raises(Error) as caught:
        validate(NodeSpec, fields)
    [problem] = caught.value.problems
    assert message in str(problem)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"connect": "one-to-one"}, "Did you mean 'one_to_one'?"),
        ({"connect": "random"}, "{random: ...}"),
        ({"connect": {"random": 2}}, "connect.random: must be at most 1"),
        ({"connect": {"random": 0.5, "fan_in": 2}}, "unknown key 'fan_in'"),
        ({"connect": {"pairs": [[0, 1], [0, -1]]}}, "connect.pairs[1][1]: -1 is not"),
        ({"weight": [[1, 2], [3]]}, "weight[1]: has 1 values"),
        ({"weight": [[1, None]]}, "weight[0][1]: expected a number, not null"),
        ({"weight": "normal"}, "{normal: ...}"),
        ({"delay": -1}, "at least 0"),
        ({"bounds": [1, 0]}, "Write [low, high]"),
        ({"rewire": 0.5}, "sparse"),
        ({"to": []}, "empty list"),
    ],
)
def test_a_mistake_in_an_edge_is_one_problem(fields, message):
    with pytest.raises(Error) as caught:
        validate(EdgeSpec, {"from": "a", "to": "b"} | fields)
    [problem] = caught.value.problems
    assert message in str(problem)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rule": "backprob"}, "rule: no rule named 'backprob'. Did you mean 'backprop'?"),
        ({"rule": "delta", "rate": -1}, "rate: must be at least 0"),
        ({"rule": "delta", "rate": {"start": 1}}, "rate.end: is missing"),
        ({"rule": "delta", "batch": "al"}, "Did you mean 'all'?"),
        ({"rule": "delta", "learning_rate": 1}, "Did you mean 'rate'?"),
    ],
)
def test_a_union_reports_only_the_member_that_was_meant(fields, message):
    with pytest.raises(Error) as caught:
        validate(Phase, fields)
    [problem] = caught.value.problems
    assert message in str(problem)


def test_a_misspelt_key_is_not_also_missing():
    with pytest.raises(Error) as caught:
        validate(EdgeSpec, {"form": "a", "to": "b"})
    assert str(caught.value) == "form: unknown key 'form'. Did you mean 'from'?"


def test_a_spec_made_in_python_fails_with_our_error():
    with pytest.raises(Error, match="outputs: is missing"):
        Spec(nodes={"a": {}})
    with pytest.raises(Error, match="size: must be at least 1"):
        NodeSpec(size=0)


def test_specs_with_arrays_compare_copy_and_dump():
    weight = np.eye(2)
    spec = Spec(
        outputs="a", nodes={"a": NodeSpec(size=2)}, edges=[{"from": "a", "to": "a", "weight": weight}]
    )
    weight[0, 0] = 5
    twin = copy.deepcopy(spec)
    assert twin == spec == validate(Spec, json.loads(spec.model_dump_json()))
    assert spec.edges[0].weight[0, 0] == 1
    twin.edges[0].weight[0, 1] = 3
    assert twin != spec


def test_the_schema_describes_every_field_as_users_write_it():
    schema = Spec.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        assert model["additionalProperties"] is False
        assert all(field["description"] for field in model["properties"].values())
    assert schema["$defs"]["EdgeSpec"]["required"] == ["from", "to"]


def test_editing_a_misspelt_field_suggests_the_right_one():
    with pytest.raises(Error, match="Did you mean 'activation'"):
        NodeSpec().activaton = "tanh"
