"""The loop that `perceptron`, `delta` and `backprop` share."""

import numpy as np

from nngraph.activations import BINARY
from nngraph.arrays import Bools
from nngraph.engine import layout
from nngraph.graph.model import Graph
from nngraph.learn import rates
from nngraph.learn.course import Course, DivergedError, default_epochs
from nngraph.learn.descent import Descent, Steps, mean_loss
from nngraph.learn.selection import marked

UPDATES = 100_000
"""The default length of plain gradient descent. Adam gets a tenth."""


def smooth(graph: Graph) -> Bools:
    """Which neurons' values have a slope by their net input."""
    specs = [node.spec for node in graph.node_list]
    jumps = graph.spread([bool(spec.tiles) or spec.activation in (*BINARY, "winner") for spec in specs])
    return ~(jumps.astype(bool) | marked(graph, graph.inputs))


def descend(course: Course, steps: Steps, epochs: int | None = None, goal: float | None = None) -> None:
    """Train by `steps`. Their rate, `epochs` and `goal` are defaults for the phase's."""
    if course.phase.rate is not None:
        steps = steps._replace(rate=course.phase.rate)
    elif not steps.rate:
        return _descend_at_a_chosen_rate(course, steps)
    updates = UPDATES // 10 if steps.method == layout.ADAM else UPDATES
    _run(course, steps, epochs or default_epochs(course, steps.batch, updates), goal)


def _descend_at_a_chosen_rate(course: Course, steps: Steps) -> None:
    """A lower rate gets more epochs. If training diverges all the same, it starts again more gently."""
    usual = default_epochs(course, steps.batch, UPDATES)
    trial = min(usual, usual if course.phase.epochs is None else course.phase.epochs) // 20
    rate = rates.NORMALIZED if steps.emphasis is not None else rates.best_rate(course, steps, trial)
    epochs = default_epochs(course, steps.batch, UPDATES * np.clip(0.01 / max(rate, 1e-9), 1, 10))
    for caution in (1, 1 / 4, 1 / 16):
        try:
            return _run(course, steps._replace(rate=rates.falling(caution * rate)), epochs)
        except DivergedError:
            course.restore(course.start)
    _run(course, steps._replace(rate=rates.falling(rate / 256)), epochs)


def _run(course: Course, steps: Steps, epochs: int, goal: float | None = None) -> None:
    plan, phase = course.runner.plan, course.phase
    course.begin(lambda samples: mean_loss(plan, samples, phase), epochs, goal)
    session = Descent(plan, course.train, phase, steps, epochs=course.epochs, goal=course.goal)
    course.iterate(session, session.cost)
