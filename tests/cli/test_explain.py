import re
from pathlib import Path


def test_the_perceptron_changes_once_and_no_file_does(nngraph):
    nngraph("new perceptron")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    first, *later = nngraph("explain perceptron.yaml --steps 20").stdout.split("Step ")[1:]
    assert "Δw(x.0 → y) = 1·(-1)·2 = -2, from 0 to -2" in first
    assert len(later) == 7 and all("No change." in step for step in later)
    assert all("y now has w = (-2, -2), θ = 1, b = -1" in step for step in [first, *later])
    assert later[-1].endswith("No sample is wrong after 2 epochs.\n")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_memory_is_taught_and_then_shows_each_flip_and_a_falling_energy(nngraph):
    nngraph("new hopfield")
    lines = nngraph("explain hopfield.yaml probes.csv").stdout
    assert "w(memory.1 → memory.0) = (-1)·(-1) + (-1)·(-1) + 1·1 + 1·1 = 4" in lines
    samples = lines.split("Sample ")[1:]
    assert len(samples) == 4
    for sample in samples:
        energy = float(re.search(r"energy at the start: (\S+)", sample)[1])
        flips = re.findall(r"= (\S+); x = sign.*flips from \S+ energy (\S+)", sample)
        assert len(flips) >= 15 and "Settled" in sample
        for s, after in flips:
            energy -= 2 * abs(float(s))
            assert float(after) == energy


def test_data_with_targets_trains_and_data_without_runs(nngraph):
    nngraph("new xor")
    assert "t - y = 0.25 - " in nngraph("explain xor.yaml data.csv", data="1,1,0.25\n").stdout
    for command in ("xor.yaml data.csv", "xor.yaml -x 1,1", "xor.yaml --run"):
        lines = nngraph(f"explain {command}", data="1,1\n").stdout
        assert "starting weights" in lines and "x = (1, 1)" in lines and "δ" not in lines


def test_a_trained_network_runs_unless_told_to_train(nngraph):
    nngraph("new iris")
    nngraph("train iris.yaml")
    lines = nngraph("explain iris.trained.yaml -x 5.1,3.5,1.4,0.2").stdout
    assert "flower = (5.1, 3.5, 1.4, 0.2), scaled to" in lines and "so the class is setosa" in lines
    assert "δ(species.setosa) = t - y" in nngraph("explain iris.trained.yaml --train").stdout


def test_mistakes_are_messages(nngraph):
    nngraph("new gates")
    assert "--input 0,1" in nngraph("explain gates.yaml", status=1).stderr
    assert "no `train` phases" in nngraph("explain gates.yaml --train", status=1).stderr
    assert "takes 2 values" in nngraph("explain gates.yaml -x 1,2,3", status=1).stderr
    assert "not both" in nngraph("explain gates.yaml data.csv -x 1,1", status=2).stderr
