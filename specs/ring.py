"""Reads a tour off the trained ring of ring.yaml."""

from pathlib import Path

import numpy as np

import nngraph
from nngraph import plots

SPEC = Path(__file__).with_suffix(".yaml")
CITIES = np.loadtxt(SPEC.with_name("cities.csv"), delimiter=",", skiprows=1)


def tour(net):
    """The cities in the order of their best matches along the ring, and the length of that tour."""
    order = net(CITIES).argmax(axis=1).argsort()
    return order, np.linalg.norm(CITIES[order] - CITIES[np.roll(order, 1)], axis=1).sum()


if __name__ == "__main__":
    net = nngraph.load(SPEC)
    net.fit()
    order, length = tour(net)
    print(f"tour {order} has length {length:.4f}")
    plots.mesh(net, path="ring.png")
