import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from nngraph import Error, formats, limits
from nngraph.graph.build import build
from nngraph.graph.export import to_spec

SAVED = Path(__file__).parent / "saved"
SUFFIXES = [".yaml", ".json", ".safetensors"]


def load(source):
    return build(formats.read(source))


def again(graph, path):
    formats.write(graph, path)
    return load(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_files_of_format_version_1_open(suffix):
    graph, source = load(SAVED / f"version1{suffix}"), load(SAVED / "source.yaml")
    assert (graph.values == source.values).all()
    assert to_spec(graph) == to_spec(source)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_network_needs_no_other_file_and_finds_its_data_from_its_own_folder(tmp_path, suffix):
    (tmp_path / "out").mkdir()
    (tmp_path / "wiring.csv").write_text("from,to,weight\na,b,2\nb,a,8\n")
    (tmp_path / "net.yaml").write_text(
        "outputs: n\nnodes: {n: {labels: {file: wiring.csv}, spectral_radius: 1}}\n"
        "edges: [{from: n, to: n, connect: {file: wiring.csv}}]\n"
        "train: [{rule: delta, data: a.csv, validation: {file: [b.csv]}}]"
    )
    graph = load(tmp_path / "net.yaml")
    (tmp_path / "wiring.csv").unlink()
    copy = again(graph, tmp_path / "out" / f"net{suffix}")
    assert copy.nodes["n"].labels == ["a", "b"] and (copy.values == graph.values).all()
    assert (copy.spec.train[0].data, copy.spec.train[0].validation.file) == ("../a.csv", ["../b.csv"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_name_survives(tmp_path, suffix):
    names = [
        "<<",
        "null",
        "1e3",
        "a: b",
        "# c",
        " d",
        "e\nf",
        "隐层",
        "\U0001f9e0",
        "$tensor",
        "x" * 300,
        '"[',
    ]
    nodes = {name: {"labels": names, "bias": np.arange(len(names))} for name in names}
    graph = load({"outputs": names, "nodes": nodes, "edges": [{"from": "<<", "to": "null", "id": "~"}]})
    assert to_spec(again(graph, tmp_path / f"net{suffix}")) == to_spec(graph)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_inline_data_keeps_its_gaps(tmp_path, suffix):
    data = {"inputs": np.eye(2), "targets": np.array([1, np.nan])}
    graph = load({"outputs": "y", "nodes": {"y": {}}, "train": [{"rule": "delta", "data": data}]})
    copy = again(graph, tmp_path / f"net{suffix}")
    assert copy.spec.train[0].model_dump()["data"]["targets"] == [1, None]


def test_labels_from_training_do_not_change_what_a_reference_means():
    graph = load(
        {"outputs": "y", "nodes": {"x": {}, "y": {"size": 3}}, "edges": [{"from": "x", "to": "y.1"}]}
    )
    graph.nodes["y"].labels = ["1", "2", "3"]
    assert build(to_spec(graph)).edges[0].targets.tolist() == [2]


def test_a_person_and_other_tools_can_read_the_text(tmp_path):
    edge = {"from": "a", "to": "a", "weight": [[0.1, 1e-7], [3, 4]]}
    graph = load({"dtype": "float32", "outputs": "a", "nodes": {"a": {"size": 2}}, "edges": [edge]})
    for suffix, parse in (".yaml", yaml.safe_load), (".json", json.loads):
        formats.write(graph, tmp_path / f"net{suffix}")
        text = (tmp_path / f"net{suffix}").read_text()
        assert "[0.1, 1.0e-07],\n" in text
        assert parse(text)["edges"] == [edge | {"delay": 1}] and parse(text)["nngraph"] == 1


def test_the_spec_of_a_graph_is_a_copy_in_the_order_written():
    graph = load(SAVED / "source.yaml")
    spec = to_spec(graph)
    assert spec.edges[4].weight.tolist() == [7, 8]
    spec.edges[1].weight[0, 0] = spec.nodes["y"].labels[0] = 9
    assert to_spec(graph) == to_spec(load(SAVED / "source.yaml"))


def test_a_refused_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = shutil.copy(SAVED / "source.yaml", tmp_path)
    monkeypatch.setattr(limits, "TEXT_NUMBERS", 5)
    with pytest.raises(Error, match="safetensors"):
        formats.write(load(path), path)
    assert Path(path).read_bytes() == (SAVED / "source.yaml").read_bytes()


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_a_saved_file_that_is_cut_short_does_not_load(tmp_path, suffix):
    formats.write(load(SAVED / "source.yaml"), path := tmp_path / f"net{suffix}")
    text = path.read_text("utf-8").rstrip()
    ends = {at for at, letter in enumerate(text) if letter == "\n"} | set(range(len(text) - 30, len(text)))
    for end in ends:
        path.write_text(text[:end], "utf-8")
        with pytest.raises(Error):
            load(path)
