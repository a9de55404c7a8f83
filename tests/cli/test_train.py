from pathlib import Path

import pytest

from nngraph import Network, load


def spec(output=None, **phase):
    return {
        "inputs": ["x"],
        "outputs": ["y"],
        "nodes": {"x": {"size": 2}, "y": output or {"activation": "step"}},
        "edges": [{"from": "x", "to": "y", "weight": 0}],
        "train": [{"rule": "perceptron", "data": "data.csv", **phase}],
    }


AND = "a,b,lamp\n0,0,=off\n0,1,=off\n1,0,=off\n1,1,on\n"


def test_train_then_run_prints_labels_and_leaves_the_spec_alone(nngraph):
    assert "nngraph train net.yaml" in nngraph("run net.yaml data.csv", spec(), AND, status=1).stderr
    assert nngraph("run net.yaml data.csv --untrained").stdout.split() == ["y", *"1111"]
    before = Path("net.yaml").read_text()
    result = nngraph("train net.yaml")
    assert "100.0%" in result.stdout and not result.stderr and Path("net.yaml").read_text() == before
    lines = nngraph("run net.trained.yaml data.csv", data="b,lamp,a\n1,x,1\n0,x,1\n").stdout.split()
    assert lines == ["class,y", "on,1", "'=off,0"]


def test_a_missed_goal_is_reported(nngraph):
    result = nngraph("train net.yaml", spec(epochs=20), "0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert "failed" in result.stderr and "100.0%" not in result.stdout


def test_history_and_test_score(nngraph):
    data = {"file": "data.csv", "test": 0.25}
    network = spec({"activation": "linear"}, rule="delta", epochs=3, validation=0.3, data=data)
    assert "test" in nngraph("train net.yaml --history h.csv -o t.json", network, "1,0,2\n0,1,3\n" * 6).stdout
    header, *rows = (line.split(",") for line in Path("h.csv").read_text().split())
    assert header == ["phase", "rule", "epoch", "loss", "validation"] and [row[2] for row in rows] == [*"123"]
    assert float(rows[2][3]) < float(rows[0][3])


def test_sequences_run_as_they_were_trained(nngraph):
    network = spec(
        {"activation": "linear"}, rule="ridge", penalty=0, data={"file": "data.csv", "sequence": "run"}
    )
    network["edges"][0]["delay"] = 1
    nngraph("train net.yaml", network, "run,a,b,t\nA,1,0,0\nA,0,1,2\nA,5,5,3\nB,1,1,0\nB,7,7,5\n")
    rows = [line.split(",") for line in nngraph("run net.trained.yaml data.csv").stdout.split()[1:]]
    assert [row[0] for row in rows] == [*"AAABB"]
    assert [float(row[1]) for row in rows] == pytest.approx([0, 2, 3, 0, 5], abs=1e-9)


def test_ctrl_c_saves_what_was_learnt(nngraph, monkeypatch):
    def interrupt(history):
        raise KeyboardInterrupt

    fit = Network.fit
    monkeypatch.setattr(Network, "fit", lambda *args, **options: fit(*args, **options, callback=interrupt))
    nngraph("train net.yaml", spec({"activation": "linear"}, rule="delta"), "1,0,2\n0,1,3\n", status=130)
    assert load("net.trained.yaml").weights("x", "y").all()


@pytest.mark.parametrize(
    "arguments", ["-o t.csv", "-o absent/t.yaml", "--history net.yaml", "--history data.csv"]
)
def test_a_bad_destination_is_refused_and_nothing_is_written(nngraph, arguments):
    nngraph(f"train net.yaml {arguments}", spec(), AND, status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "net.yaml"]
    assert Path("data.csv").read_text() == AND


def test_other_data_keeps_the_choice_of_columns(nngraph):
    nngraph("train net.yaml --data data.csv", spec(data={"file": "absent.csv", "inputs": ["b", "a"]}), AND)
    assert load("net.trained.yaml").spec.trained.inputs == ["b", "a"]
