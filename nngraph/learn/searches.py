"""Optimizers that find their own step on the whole set. SciPy searches; the engine gives the slopes."""

from typing import Any

import numpy as np

from nngraph.arrays import Floats
from nngraph.learn.course import Course, DivergedError
from nngraph.learn.descent import Descent, Steps, mean_loss
from nngraph.learn.selection import ranges


class _Landscape:
    """The loss as a function of the values that move."""

    def __init__(self, course: Course, steps: Steps, epochs: int) -> None:
        plan, phase, self._graph = course.runner.plan, course.phase, course.runner.graph
        self._slopes = Descent(plan, course.train, phase, steps)
        self._heights = Descent(plan, course.train, phase)
        self._moves = np.flatnonzero(steps.selection.moves)
        table = ranges(steps.selection)
        self.low, self.high = (table[end].repeat(table["stop"] - table["start"]) for end in ("low", "high"))
        self.here = self._graph.values[self._moves].astype(float).clip(self.low, self.high)
        """The last point that was accepted."""
        course.begin(lambda samples: mean_loss(plan, samples, phase), epochs)
        self._wall = 1e6 * (1 + self._heights.loss())
        """What an overflow counts as, so that the search turns back."""

    def go(self, point: Floats) -> None:
        with np.errstate(over="ignore"):
            self._graph.values[self._moves] = point.clip(self.low, self.high)
        self._graph.touch()

    def loss(self, point: Floats) -> float:
        self.go(point)
        try:
            return min(self._heights.loss(), self._wall)
        except DivergedError:
            return self._wall

    def slope(self, point: Floats) -> tuple[float, Floats]:
        self.go(point)
        try:
            loss, gradient = self._slopes.slope()
        except DivergedError:
            return self._wall, np.zeros_like(point)
        return loss, gradient[self._moves].astype(float)


def _accept(course: Course, land: _Landscape, point: Floats, loss: float) -> bool:
    land.here = point.clip(land.low, land.high)
    land.go(land.here)
    course.show(course.history.epochs + 1)
    return course.record([loss])


def steepest_descent(course: Course, steps: Steps) -> None:
    """Go straight downhill, each time to the lowest point on that line."""
    from scipy.optimize import minimize_scalar

    land, length = _Landscape(course, steps, 1000), 1.0
    try:
        while course.history.epochs < course.epochs:
            loss, gradient = land.slope(land.here)

            def along(step: float, gradient: Floats = gradient) -> float:
                return land.loss(land.here - step * gradient)

            # Bracket the first dip: shrink until the loss falls, then grow until it rises.
            while (lowest := along(length)) >= loss and length > 1e-20:
                length /= 4
            if lowest >= loss:
                land.go(land.here)
                course.stop("converged")
                return
            while (further := along(2 * length)) < lowest:
                length, lowest = 2 * length, further
            found = minimize_scalar(along, bounds=(0, 2 * length), options={"xatol": 1e-6 * length})
            if found.fun < lowest:
                length, lowest = found.x, found.fun
            if _accept(course, land, land.here - length * gradient, float(lowest)):
                return
    except KeyboardInterrupt:
        land.go(land.here)
        raise
    course.stop("epochs")


def lbfgs(course: Course, steps: Steps) -> None:
    """Limited-memory BFGS, within the bounds."""
    from scipy.optimize import Bounds, minimize

    land = _Landscape(course, steps, 500)

    def after_step(intermediate_result: Any) -> None:
        if _accept(course, land, intermediate_result.x, float(intermediate_result.fun)):
            raise StopIteration

    is_bounded = np.isfinite([land.low, land.high]).any()
    try:
        if course.epochs:
            minimize(
                land.slope,
                land.here,
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(land.low, land.high) if is_bounded else None,
                callback=after_step,
                options={
                    "maxiter": course.epochs,
                    "maxfun": 50 * course.epochs,
                    "ftol": 1e-14,
                    "gtol": 1e-10,
                },
            )
    finally:
        if course.history.stopped == "running":
            land.go(land.here)
    if course.history.stopped == "running":
        course.stop("epochs" if course.history.epochs >= course.epochs else "converged")
