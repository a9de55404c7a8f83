import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

LOOP = """
inputs: [x]
outputs: [y]
nodes: {y: {}, h: {size: 3}, x: {}}
edges:
  - {from: h, to: y, delay: 0}
  - {from: h, to: h}
  - {from: x, to: h}
"""
COMMAND = [sys.executable, "-m", "nngraph"]


def test_check_prints_size_order_and_delays(nngraph):
    lines = [line.split() for line in nngraph("check net.yaml", LOOP).stdout.splitlines()]
    assert "5 neurons in 3 nodes, 15 connections" in map(" ".join, lines)
    assert [line[1] for line in lines if line[:1] in (["1"], ["2"], ["3"]) and line[1] in "hy"] == ["h", "y"]
    assert ["h", "h", "9", "1", "inferred:", "feedback"] in lines and ["h", "y", "3", "0", "stated"] in lines


def test_check_warns_of_data_that_does_not_fit(nngraph):
    result = nngraph("check net.yaml", LOOP + "train: [{rule: ridge, data: data.csv}]", "1,2,3\n")
    assert "3 columns" in result.stderr


def test_an_error_has_place_cause_and_remedy(nngraph):
    result = nngraph("check net.yaml", LOOP.replace("to: y", "to: yy"), status=1)
    assert result.stderr == "net.yaml:6:19: edges[0].to: no node named 'yy'. Did you mean 'y'?\n"
    assert "Did you mean 'check'" in nngraph("chek", status=2).stderr


def test_names_are_not_markup_or_control_codes(nngraph):
    name = "[/red]:smile:\x1b[2J"
    spec = {"outputs": [name], "nodes": {name: {}}, "edges": [{"from": name, "to": name}]}
    assert nngraph("check net.yaml", spec).stdout.count(r"[/red]:smile:\x1b[2J") == 3


@pytest.mark.parametrize("arguments", ["--help", "check net.yaml", "draw net.yaml -o net.svg"])
def test_commands_that_run_nothing_do_not_import_numba(tmp_path, arguments):
    (tmp_path / "net.yaml").write_text(LOOP.replace("h", "隐"), "utf-8")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, *arguments.split()], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0 and b"click" in done.stderr and b"numba" not in done.stderr
    assert (tmp_path / "net.svg").exists() == arguments.startswith("draw")


def test_a_closed_pipe_ends_quietly(nngraph):
    np.save("x.npy", np.ones(50_000))
    nngraph("run net.yaml x.npy --rows ticks", LOOP.replace("to: h}", "to: h, weight: 0.1}"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "run", "net.yaml", "x.npy", "--rows", "ticks"], **pipes) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error_without_a_traceback(tmp_path):
    (tmp_path / "net.yaml").write_text(LOOP)
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*COMMAND, "check", "net.yaml"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode and b"No space left" in done.stderr and b"Traceback" not in done.stderr


def test_training_is_saved_though_nobody_reads_its_notes(tmp_path):
    spec = "inputs: [x]\noutputs: [y]\nnodes: {x: {}, y: {}}\nedges: [{from: x, to: y}]\n"
    (tmp_path / "net.yaml").write_text(spec + "train: [{rule: ridge, data: data.csv}]")
    (tmp_path / "data.csv").write_text("A title\nx,y\n1,2\n3,6\n")
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "train", "net.yaml"], cwd=tmp_path, **pipes) as process:
        process.stderr.close()
    assert (tmp_path / "net.trained.yaml").exists()
