"""Every activation beside its derivative.

The formulas are plain NumPy. The engine compiles the same lines to vector code, so an activation that is
added to `ELEMENTWISE` can be named in a spec, run and trained.
"""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

FLOOR = 1e-30
"""The least slope of a sigmoid. Cross-entropy divides by the same floor, so the two cancel to y − t."""


class Activation(NamedTuple):
    """x = f(z), where z = gain · s."""

    f: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    """dx/dz, as a function of x; of z if `needs_z`."""
    low: float = -inf
    high: float = inf
    steepest: float = 1.0
    """The largest |dx/dz|."""
    needs_z: bool = False
    integral: Callable[[Any], Any] | None = None
    """∫ f⁻¹ from 0 to x, for Hopfield's energy."""


def _x_log_x(x: Any) -> Any:
    return x * np.log(np.where(x == 0, 1, x))


ELEMENTWISE = {
    "linear": Activation(lambda z: z, lambda x: 1.0, integral=lambda x: x * x / 2),
    "sigmoid": Activation(
        lambda z: 1 / (1 + np.exp(-z)),
        lambda x: np.maximum(x * (1 - x), FLOOR),
        low=0,
        high=1,
        steepest=0.25,
        integral=lambda x: _x_log_x(x) + _x_log_x(1 - x),
    ),
    "tanh": Activation(
        np.tanh, lambda x: 1 - x * x, -1, 1, integral=lambda x: (_x_log_x(1 + x) + _x_log_x(1 - x)) / 2
    ),
    "relu": Activation(
        lambda z: np.maximum(z, 0), lambda x: np.where(x > 0, 1.0, 0.0), low=0, integral=lambda x: x * x / 2
    ),
    "exp": Activation(np.exp, lambda x: x, low=0, steepest=inf, integral=lambda x: _x_log_x(x) - x),
    "sin": Activation(np.sin, np.cos, -1, 1, needs_z=True),
    "abs": Activation(
        np.abs, lambda z: np.where(z > 0, 1.0, np.where(z < 0, -1.0, 0.0)), low=0, needs_z=True
    ),
}

BINARY = {"step": (0.0, 1.0), "sign": (-1.0, 1.0)}
"""The low and the high value of each two-state activation."""

WHOLE_NODE = ("softmax", "winner")
"""Activations across a node, which then updates as one unit."""

NAMES = (*ELEMENTWISE, *BINARY, "ramp", *WHOLE_NODE)
"""What a spec's ``activation`` may be, beside ``{table: ...}``."""
