"""Damages the memory of lesion_recall.yaml, and tries the noisy probes on what is left."""

from pathlib import Path

import numpy as np

import nngraph
from nngraph.plots.sheet import panel

SPEC = Path(__file__).with_suffix(".yaml")
PROBES, LETTERS = (np.loadtxt(SPEC.with_name(name), delimiter=",") for name in ("probes.csv", "letters.csv"))


def without_connections(net, shares):
    """The share of probes recalled, as a mean over ten random choices of connections."""
    return net.lesion_connections(PROBES, LETTERS, shares=shares).scores.mean(axis=1)


def without_neurons(net, shares):
    """The same for neurons held at 0. A probe counts as recalled if all the others end right."""
    random, scores = np.random.default_rng(net.spec.seed), np.zeros((len(shares), 10))
    for at, repeat in np.ndindex(scores.shape):
        is_dead = random.permutation(100) < 100 * shares[at]
        outputs = net.run(PROBES, clamp={f"memory.{n}": 0 for n in np.flatnonzero(is_dead)}).outputs
        scores[at, repeat] = (outputs == LETTERS)[:, ~is_dead].all(axis=1).mean()
    return scores.mean(axis=1)


if __name__ == "__main__":
    net, shares = nngraph.load(SPEC), np.arange(10) / 10
    net.fit()
    recalled = np.c_[without_connections(net, shares), without_neurons(net, shares)]
    print("removed  connections  neurons")
    for share, (connections, neurons) in zip(shares, recalled, strict=True):
        print(f"{share:7.0%}  {connections:11.0%}  {neurons:7.0%}")
    with panel("lesion_recall.png", None) as ax:
        ax.plot(100 * shares, 100 * recalled, "o-", label=["connections", "neurons"])
        ax.set(xlabel="removed (%)", ylabel="probes recalled (%)")
        ax.legend()
