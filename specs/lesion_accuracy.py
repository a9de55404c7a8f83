"""Damages the classifier of lesion_accuracy.yaml, and scores it on the flowers that were held out."""

from pathlib import Path

import nngraph
from nngraph import plots

SPEC = Path(__file__).with_suffix(".yaml")

if __name__ == "__main__":
    net = nngraph.load(SPEC)
    net.fit()
    neurons = net.lesion_neurons(neurons="hidden")
    print(f"intact: {neurons.intact:.0%}; without its best hidden neuron: {neurons.scores.min():.0%}")
    studies = {order: net.lesion_connections(order=order) for order in ("random", "weakest")}
    for order, study in studies.items():
        print(f"without half the connections ({order}): {study.scores[5].mean():.0%}")
    plots.lesions(studies, path="lesion_accuracy.png")
