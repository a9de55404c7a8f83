"""Writes the distances between ten cities into hopfield_tank.yaml, and runs it from many starts at once."""

import sys
from pathlib import Path

import numpy as np

import nngraph
from nngraph.plots.sheet import panel
from nngraph.tables.read import read_table

SPEC = Path(__file__).with_suffix(".yaml")


def read_cities(path):
    return read_table(path).matrix(range(2))


def tours(cities, starts=200, seed=0):
    """The valid tours among the final states, and their lengths."""
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    next_step = np.roll(np.eye(10), 1, axis=1)
    net = nngraph.load(SPEC)
    net.set_weights("legs", -0.4 / distances.mean() * np.kron(distances, next_step + next_step.T))
    # Every neuron starts near x = 1/10, undecided. A little noise breaks the tie.
    u = np.random.default_rng(seed).normal(-0.07, 0.003, (starts, 100))
    is_on = net.run(u, ticks=1000).outputs.reshape(starts, 10, 10) > 0.5
    is_valid = (is_on.sum(axis=1) == 1).all(axis=1) & (is_on.sum(axis=2) == 1).all(axis=1)
    orders = is_on[is_valid].argmax(axis=1)
    return orders, distances[orders, np.roll(orders, 1, axis=1)].sum(axis=1)


if __name__ == "__main__":
    cities = read_cities(sys.argv[1] if sys.argv[1:] else SPEC.with_name("cities.csv"))
    if len(cities) != 10:
        sys.exit(f"The spec is for 10 cities, and this file has {len(cities)}.")
    orders, lengths = tours(cities)
    print(f"{len(orders)} of 200 starts end in a valid tour")
    if len(orders):
        best = orders[lengths.argmin()]
        print(f"the best is {best}, of length {lengths.min():.4f}; the mean length is {lengths.mean():.4f}")
        with panel("hopfield_tank.png", None, (4.2, 4.2)) as ax:
            ax.plot(*cities[[*best, best[0]]].T, "o-")
            ax.set(aspect="equal", title=f"The best tour: {lengths.min():.4f}")
