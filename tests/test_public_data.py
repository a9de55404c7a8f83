"""The main jobs, on files that others wrote."""

import csv
import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import nngraph

WORM = """
inputs: [touch]
outputs: [worm.AVAL, worm.AVBL]
nodes:
  touch: {}
  worm: {labels: {file: FILE}, activation: tanh, spectral_radius: 0.9}
edges:
  - {from: touch, to: [worm.ALML, worm.ALMR], weight: 1}
  - {from: worm, to: worm, connect: {file: FILE, where: {Type: chemical}}}
"""


def command(*words):
    return subprocess.check_output([sys.executable, "-m", "nngraph", *map(str, words)], text=True)


def test_the_worm_agrees_with_numpy(public, tmp_path):
    path = public / "herm_full_edgelist.csv"
    (tmp_path / "worm.yaml").write_text(WORM.replace("FILE", str(path)))
    (tmp_path / "touch.csv").write_text("0.5\n")
    answer = np.loadtxt(
        command("run", tmp_path / "worm.yaml", tmp_path / "touch.csv").splitlines()[1:], delimiter=","
    )

    rows = [[cell.strip() for cell in row] for row in csv.reader(path.read_text().splitlines()[1:])]
    cell = {name: k for k, name in enumerate({name for row in rows for name in row[:2]})}
    w, drive, x = np.zeros((448, 448)), np.zeros(448), np.zeros(len(cell))
    for source, target, count, kind in rows:
        w[cell[source], cell[target]] += float(count) * (kind == "chemical")
    w *= 0.9 / np.abs(np.linalg.eigvals(w)).max()
    drive[[cell["ALML"], cell["ALMR"]]] = 0.5
    for _ in range(500):
        x = np.tanh(x @ w + drive)
    assert_allclose(answer, x[[cell["AVAL"], cell["AVBL"]]], atol=2e-5)

    command("draw", tmp_path / "worm.yaml", "-o", tmp_path / "worm.svg")
    assert "AVAL" in (tmp_path / "worm.svg").read_text()


def test_a_memory_recalls_three_pictures_from_noise(public):
    net = nngraph.load(
        {
            "outputs": ["memory"],
            "nodes": {"memory": {"shape": [32, 32], "activation": "sign"}},
            "edges": [{"from": "memory", "to": "memory", "connect": "others"}],
            "dynamics": {"update": "serial"},
            "train": [{"rule": "hebb", "data": {"file": public / "pict.dat", "samples": "0:3"}}],
        }
    )
    net.fit()
    pictures = np.loadtxt(public / "pict.dat", delimiter=",").reshape(11, -1)[:3]
    w = pictures.T @ pictures - 3 * np.eye(1024)
    pictures = pictures.repeat(100, axis=0)
    flips = np.where(np.random.default_rng(0).random(pictures.shape) < 0.1, -1, 1)
    x = pictures * flips
    recalled = net(x)
    # The third picture has a spurious state close by, into which a few probes in a hundred fall.
    assert ((recalled == pictures).all(axis=1).reshape(3, -1).mean(axis=1) > 0.9).all()
    for i in list(range(1024)) * 5:
        x[:, i] = np.where(x @ w[i] >= 0, 1, -1)
    assert_array_equal(recalled, x)
