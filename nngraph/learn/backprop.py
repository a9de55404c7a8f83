"""Backpropagation: gradient descent on any graph, through time where it has memory."""

import numpy as np

from nngraph.data.samples import Samples
from nngraph.engine import layout
from nngraph.errors import Error
from nngraph.learn import searches
from nngraph.learn.course import Course
from nngraph.learn.descent import Steps
from nngraph.learn.gradient import any_smooth, descend
from nngraph.learn.selection import select, trained_edges
from nngraph.learn.session import batch_size
from nngraph.running.runner import Runner
from nngraph.spec.phases import Backprop

SEARCHES = {"line_search": searches.steepest_descent, "lbfgs": searches.lbfgs}


def steps(runner: Runner, phase: Backprop, samples: Samples) -> Steps:
    graph, plan = runner.graph, runner.plan
    edges = trained_edges(graph, phase.edges)
    if not any_smooth(plan, graph.outputs) or not any(any_smooth(plan, edge.targets) for edge in edges):
        raise Error(
            "no gradient reaches these edges, because `step`, `sign` and `winner` neurons have no slope. "
            "Use `sigmoid`, `tanh` or `softmax`, or `rule: perceptron`."
        )
    if phase.momentum and phase.optimizer != "sgd":
        raise Error(f"`{phase.optimizer}` takes no momentum. Remove it, or use `sgd`.", ("momentum",))
    selection = select(graph, edges)
    if phase.optimizer in SEARCHES:
        for name in phase.changed("rate", "truncate", *["batch"] * (phase.batch != "all")):
            raise Error(f"`{phase.optimizer}` finds its own step, on all the data. Remove this.", (name,))
        return Steps(selection, layout.GRADIENT, batch=samples.size)
    if phase.optimizer == "adam":
        # Adam moves every weight by about the rate, so the more there are, the smaller it must be.
        rate = float(np.clip(0.3 / np.sqrt(selection.moves.sum()), 0.001, 0.01))
        return Steps(
            selection, layout.ADAM, rate, batch=batch_size(phase, samples, 32), window=phase.truncate
        )
    return Steps(selection, momentum=phase.momentum, batch=batch_size(phase, samples), window=phase.truncate)


def train(course: Course) -> None:
    chosen = steps(course.runner, course.phase, course.train)
    if search := SEARCHES.get(course.phase.optimizer):
        search(course, chosen)
    else:
        descend(course, chosen)
