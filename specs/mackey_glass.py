"""Trains mackey_glass.yaml on the first 3,000 ticks of the series, and lets it generate the rest."""

from pathlib import Path

import numpy as np

import nngraph
from nngraph.plots.sheet import panel

SPEC = Path(__file__).with_suffix(".yaml")
SERIES = np.loadtxt(SPEC.with_suffix(".csv"), skiprows=1)


def continued(net, past, ticks):
    """Lead the network along `past` by feeding that back in place of its output, and then let it run free."""
    led = net.simulate(teacher=past[..., None])
    return net.simulate(ticks=ticks, state=led.state).outputs[..., 0]


if __name__ == "__main__":
    net = nngraph.load(SPEC)
    net.fit()
    future = SERIES[3000:]
    free = continued(net, SERIES[2500:3000], len(future))
    for tick in (84, 500, 1500):
        print(f"error after {tick:4} free ticks: {abs(free - future)[tick - 1]:.1e}")
    with panel("mackey_glass.png", None, (9, 3.2)) as ax:
        ax.plot(np.c_[future, free], linewidth=1, label=["the series", "the network, running free"])
        ax.set(xlabel="tick", ylim=(-0.6, 0.55))
        ax.legend(ncols=2, loc="upper left")
