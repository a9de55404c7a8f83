"""The loop that `perceptron`, `delta` and `backprop` share, and their default rate."""

import numpy as np

from nngraph.arrays import Ints
from nngraph.data.samples import Samples
from nngraph.engine import layout
from nngraph.learn.course import Course, DivergedError, default_epochs
from nngraph.learn.descent import Descent, Steps
from nngraph.plan.plan import Plan
from nngraph.spec import Schedule

PROBES = 16
"""Samples on which the default rate is judged."""


def any_smooth(plan: Plan, neurons: Ints) -> bool:
    """Whether any of these neurons' values has a slope by its net input."""
    rows = plan.row[neurons]
    stages = plan.stage_of[rows[rows >= len(plan.graph.inputs)]]
    return bool((plan.stages["activation"][stages] <= layout.SOFTMAX).any())


def safe_rate(plan: Plan, samples: Samples, phase: object, steps: Steps) -> float:
    """Half the rate at which one step would cancel the error of the touchiest of a few samples, at most 1.

    That rate is 2 · loss / ‖gradient‖², so it follows the scale of the data and the length of a sequence.
    """
    steepest, moves = 0.5, steps.selection.moves[: len(plan.graph.values)]
    probing = steps._replace(method=layout.GRADIENT, batch=1, emphasis=None, window=None)
    for index in np.unique(np.linspace(0, samples.size - 1, PROBES).astype(int)):
        sample = samples.take(np.array([index]))
        if steps.window and sample.starts is not None:
            end = min(len(sample.inputs), steps.window + getattr(phase, "warmup", 0))
            sample = sample.rows(slice(end), np.array([0, end]))
        loss, gradient = Descent(plan, sample, phase, probing).slope()
        if loss > 0:
            steepest = max(steepest, np.square(gradient[moves], dtype=float).sum() / (2 * loss))
    return float(0.5 / steepest * (1 - steps.momentum))


def descend(course: Course, steps: Steps, epochs: int | None = None, goal: float | None = None) -> None:
    """Train by `steps`, with these defaults.

    With no rate from the phase or the rule, a safe one falls to a twentieth over the phase, and training
    starts again more gently if it diverges all the same.
    """
    plan, phase = course.runner.plan, course.phase
    epochs = epochs or default_epochs(course, steps.batch, 10_000 if steps.method == layout.ADAM else 100_000)
    given = (steps.rate or None) if phase.rate is None else phase.rate

    def measure(samples: Samples) -> float:
        return Descent(plan, samples, phase).loss()

    for caution in (1, 1 / 4, 1 / 16, 1 / 256):
        course.begin(measure, epochs, goal)
        if given is None:
            top = caution * (
                0.5 if steps.emphasis is not None else safe_rate(plan, course.train, phase, steps)
            )
        schedule = Schedule(start=top, end=top / 20, decay="linear") if given is None else given
        session = Descent(
            plan, course.train, phase, steps._replace(rate=schedule), epochs=course.epochs, goal=course.goal
        )
        try:
            return course.iterate(session, session.cost)
        except DivergedError:
            if given is not None or caution < 0.01:
                raise
            course.restore(course.start)
