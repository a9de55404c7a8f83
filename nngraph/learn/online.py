"""One update at a time, for control loops."""

from typing import Any

import numpy as np

from nngraph.arrays import Floats
from nngraph.data.prepare import inputs, prepare
from nngraph.data.samples import Samples
from nngraph.engine import layout
from nngraph.errors import Error
from nngraph.learn import backprop, delta, perceptron
from nngraph.learn.course import DivergedError
from nngraph.learn.descent import Descent
from nngraph.learn.gradient import safe_rate
from nngraph.learn.kohonen import Competition
from nngraph.running.runner import Runner
from nngraph.spec import Schedule, Trained
from nngraph.spec.phases import Kohonen

_STEPS: dict[str, Any] = {"perceptron": perceptron.steps, "delta": delta.steps, "backprop": backprop.steps}


class Learner:
    """A phase applied a sample at a time. It keeps its momentum and, under `rows: ticks`, its state."""

    def __init__(self, runner: Runner, phase: Any, x: Any, target: Any) -> None:
        self._runner, self._phase, graph = runner, phase, runner.graph
        self._x, self._target = (np.zeros(len(side), graph.dtype) for side in (graph.inputs, graph.outputs))
        self._edges, self._is_map = None, isinstance(phase, Kohonen)
        samples = Samples(self._x[None], self._target[None])
        self._take(x, target)
        if self._is_map:
            rate, radius = self._steady(phase.rate, 0.1), self._steady(phase.radius, 1.0)
            steady = phase.model_copy(update={"rate": rate, "radius": radius, "batch": 1})
            self._session: Any = Competition(runner.plan, samples, steady, epochs=1)
            return
        steps = _STEPS[phase.rule](runner, phase, samples) if phase.rule in _STEPS else None
        if steps is None or steps.method == layout.GRADIENT:
            name = getattr(phase, "optimizer", phase.rule)
            raise Error(f"`{name}` needs all the data at once. Use `fit`, or a rule that learns by steps.")
        if runner.plan.memory and phase.rows is None:
            raise Error(
                "this network has memory. Say `rows: ticks` if each call is a tick, or `rows: samples`."
            )
        if steps.emphasis is not None and steps.emphasis.ndim > 1:
            if phase.rows == "ticks" and runner.plan.memory:
                raise Error("`normalize` cannot follow a network with memory tick by tick. Turn it off.")
            self._edges = steps.selection.edges
        default = steps.rate or (0.5 if steps.emphasis is not None else None)
        if phase.rate is None and default is None:
            default = min(safe_rate(runner.plan, samples, phase, steps), 0.1)
        steps = steps._replace(rate=self._steady(phase.rate, default))
        carry = phase.rows == "ticks" and runner.plan.memory
        self._session = Descent(runner.plan, samples, phase, steps, keeps_outputs=True, carry=carry)
        self._output = self._session.outputs[0]

    def _steady(self, value: Any, default: Any) -> Any:
        """A schedule with no length of its own stands where training left it."""
        if isinstance(value, Schedule) and not value.steps:
            return value.end if self._runner.graph.spec.trained else value.start
        return default if value is None else value

    def _take(self, x: Any, target: Any) -> None:
        graph = self._runner.graph
        row = inputs(graph, x) if len(graph.inputs) else self._x
        if row.size != len(self._x):
            raise Error("`learn` takes one sample at a time. For more, use `fit`.")
        self._x[:] = row.ravel()
        if not self._is_map:
            if target is None:
                raise Error(f"`{self._phase.rule}` needs a target. Give one, or NaN for none.")
            if (
                not isinstance(target, str)
                and np.size(target) == len(self._target)
                and np.all(target != target)
            ):
                self._target[:] = np.nan
                return
            pair = (self._x[None] if len(graph.inputs) else None), [target]
            self._target[:] = prepare(graph, pair, targets="required", learn=False).train.targets

    def __call__(self, x: Any, target: Any) -> Floats:
        """Make one update. Gives the outputs from before it."""
        graph = self._runner.graph
        try:  # plain numbers of the right count are just copied: the kernel finds any that are not finite
            if self._is_map or len(x) != len(self._x) or not _is_numbers(target, len(self._target)):
                raise ValueError
            self._x[:], self._target[:] = x, target
        except (TypeError, ValueError):
            self._take(x, target)
        if self._edges:
            self._session.emphasis[:] = delta.inverse_power(
                self._runner, self._edges, self._session.samples, False
            )
        before = self._runner.outputs(self._x) if self._is_map else None
        try:
            self._session.step(1)
        except DivergedError as error:
            self._take(x, target)
            raise Error(f"learning diverged: {error} Lower the `rate`.") from None
        if graph.spec.trained is None:
            graph.spec.trained = Trained(rows=getattr(self._phase, "rows", None))
        return self._output.copy() if before is None else before


def _is_numbers(target: Any, count: int) -> bool:
    """Whether this is a value for each output, and no class."""
    if isinstance(target, float):
        return count == 1
    return len(target) == count and isinstance(target[0], float | np.floating)
