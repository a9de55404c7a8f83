"""Trains descent.yaml in five ways, each from the same weights."""

from pathlib import Path

import nngraph
from nngraph import plots

SPEC = Path(__file__).with_suffix(".yaml")

WAYS = {
    "batch": {"rate": 0.5, "batch": "all"},
    "online": {"rate": 0.5},
    "batch, momentum": {"rate": 0.5, "batch": "all", "momentum": 0.9},
    "online, momentum": {"rate": 0.5, "momentum": 0.9},
    "line search": {"optimizer": "line_search"},
}


def histories(seed=None):
    return {name: nngraph.load(SPEC, seed).fit(**options) for name, options in WAYS.items()}


if __name__ == "__main__":
    found = histories()
    for name, history in found.items():
        print(f"{name:17} {history.reason}")
    plots.learning_curve(found, path="descent.png")
