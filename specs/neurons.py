"""Plots each neuron of neurons.yaml against its input."""

from pathlib import Path

import numpy as np

import nngraph
from nngraph.plots.sheet import panel

SPEC = Path(__file__).with_suffix(".yaml")


def means(net, x, runs=500):
    """Each neuron's mean output at each x."""
    return net.run(np.tile(x[:, None], (runs, 1, 1))).outputs.mean(axis=0)


if __name__ == "__main__":
    x = np.linspace(-4, 4, 41)
    y = means(nngraph.load(SPEC), x)
    with panel("neurons.png", None) as ax:
        ax.plot(x, y[:, :3], label=["linear", "sigmoid", "ramp"])
        ax.plot(x, y[:, 3], ".", label="stochastic, mean of 500")
        ax.set(xlabel="input", ylabel="output", ylim=(-0.5, 1.5))
        ax.legend()
    print("Drew neurons.png")
