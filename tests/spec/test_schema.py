import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

import nngraph
from nngraph.cli import main
from nngraph.formats import yaml_reader
from nngraph.spec.schema import json_schema

ROOT = Path(__file__).parents[2]
SPEC = {"inputs": "x", "outputs": ["y"], "nodes": {"x": None, "y": {"activation": "tanh"}}}


def mistakes(spec):
    return list(Draft7Validator(json_schema()).iter_errors(spec))


def test_the_command_prints_a_valid_schema_that_refers_only_to_itself():
    text = CliRunner().invoke(main, "schema", catch_exceptions=False).stdout
    Draft7Validator.check_schema(json.loads(text))
    assert text.count('"$ref"') == text.count('"$ref": "#/definitions/') > 0


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("specs/**/*.yaml")), *sorted(ROOT.glob("tests/formats/saved/*.yaml"))], ids=str
)
def test_the_specs_that_ship_fit_the_schema(path):
    assert not mistakes(yaml_reader.parse(path.read_text("utf-8"), path.name))


@pytest.mark.parametrize("data", ["a.csv", ["a.csv", "b.csv"], [[0, 1]], {"file": "a.csv", "targets": 2}])
def test_every_form_of_data_fits(data):
    assert not mistakes(SPEC | {"train": [{"rule": "ridge", "data": data}]})


@pytest.mark.parametrize(
    "wrong",
    [
        {"nodes": {"x": {"activation": "sigmod"}}},
        {"edges": [{"from": "x"}]},
        {"edges": [{"from": "x", "to": "y", "connect": {"random": 2}}]},
        {"train": [{"rule": "hebb", "rate": 1}]},
        {"layers": []},
    ],
)
def test_the_schema_finds_what_loading_refuses(wrong):
    assert mistakes(SPEC | wrong)
    with pytest.raises(nngraph.Error):
        nngraph.load(SPEC | wrong)


def test_a_json_spec_may_name_its_schema(tmp_path):
    spec = {"$schema": "nngraph.schema.json"} | SPEC
    (tmp_path / "net.json").write_text(json.dumps(spec))
    assert not mistakes(spec)
    assert nngraph.load(tmp_path / "net.json") == nngraph.load(SPEC)
