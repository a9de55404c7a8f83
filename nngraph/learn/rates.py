"""The rate of plain gradient descent, where a phase gives none."""

from typing import Any

import numpy as np

from nngraph.data.samples import Samples
from nngraph.engine import layout
from nngraph.learn.course import Course, DivergedError
from nngraph.learn.descent import Descent, Steps, mean_loss
from nngraph.learn.history import History
from nngraph.plan.plan import Plan
from nngraph.spec import Schedule

NORMALIZED = 0.5
"""The rate of a step that is divided by Σx², which 1 would take to the target."""

PROBES = 16
"""Samples on which a safe rate is judged."""

LOWER = (1, 1 / 5, 1 / 25, 1 / 125)
"""The shares of the safe rate that are tried."""


def falling(rate: float) -> Schedule:
    """From this rate to a twentieth of it."""
    return Schedule(start=rate, end=rate / 20, decay="linear")


def safe_rate(plan: Plan, samples: Samples, phase: Any, steps: Steps) -> float:
    """Half the rate at which one step would cancel the error of the touchiest of a few samples, at most 1.

    That rate is 2 · loss / ‖gradient‖², so it follows the scale of the data and the length of a sequence.
    """
    steepest, moves = 0.5, steps.selection.moves[: len(plan.graph.values)]
    probing = steps._replace(method=layout.GRADIENT, batch=1, emphasis=None, window=None)
    for index in np.unique(np.linspace(0, samples.size - 1, PROBES).astype(int)):
        sample = samples.take(np.array([index]))
        if steps.window and sample.starts is not None:
            end = min(len(sample.inputs), steps.window + phase.warmup)
            sample = sample.rows(slice(end), np.array([0, end]))
        loss, gradient = Descent(plan, sample, phase, probing).slope()
        if loss > 0:
            steepest = max(steepest, np.square(gradient[moves], dtype=float).sum() / (2 * loss))
    return float(0.5 / steepest * (1 - steps.momentum))


def best_rate(course: Course, steps: Steps, epochs: int) -> float:
    """The safe rate, or a lower one that does clearly better in a trial of this many epochs.

    The safe rate is judged on the first weights. Where they must grow far, as for large targets, it soon
    becomes too high, and the neurons saturate or die without the loss running away.
    """
    best = safe = safe_rate(course.runner.plan, course.train, course.phase, steps)
    least = np.inf
    for share in LOWER if epochs else ():
        loss = _trial(course, steps._replace(rate=falling(share * safe)), epochs)
        if loss < 0.9 * least:
            best, least = share * safe, loss
    return best


def _trial(course: Course, steps: Steps, epochs: int) -> float:
    """The loss after a short training, which is then undone."""
    plan = course.runner.plan
    phase = course.phase.model_copy(update={"epochs": epochs, "goal": None, "patience": None})
    trial = Course(course.runner, phase, course.train, History(phase.rule))
    trial.begin(lambda samples: mean_loss(plan, samples, phase), epochs)
    try:
        session = Descent(plan, course.train, phase, steps, epochs=epochs)
        trial.iterate(session, session.cost)
        return mean_loss(plan, course.train, phase)
    except DivergedError:
        return np.inf
    finally:
        course.restore(course.start)
