"""From a gradient to new weights, kept within `low` and `high`."""

from nngraph.engine.dialect import (
    kernel,
    load,
    load2,
    magnitude,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    upto,
    where,
    width,
)
from nngraph.engine.machine import Span

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # Adam's, as its authors give them
TINY = 1e-30  # a fading velocity is dropped here, before it becomes subnormal and slow


@kernel
def momentum(p: Span, velocity: Span, start: int, stop: int, low: float, high: float, kept: float) -> None:
    for i in upto(start, stop, 2 * width(p)):
        change = load2(velocity, i)
        moved = minimum(maximum(load2(p, i) + change, low), high)
        store(velocity, i, where(magnitude(change) < TINY, 0, change * kept), stop)
        store(p, i, moved, stop)


@kernel
def adam(
    p: Span,
    g: Span,
    means: Span,
    squares: Span,
    start: int,
    stop: int,
    low: float,
    high: float,
    pace: float,
    unbias: float,
) -> None:
    for i in upto(start, stop, width(p)):
        slope = load(g, i)
        mean = load(means, i) * BETA1 + slope * (1 - BETA1)
        square = load(squares, i) * BETA2 + slope * slope * (1 - BETA2)
        moved = minimum(maximum(load(p, i) - mean * pace / (sqrt(square) * unbias + EPSILON), low), high)
        store(means, i, where(magnitude(mean) < TINY, 0, mean), stop)
        store(squares, i, where(square < TINY, 0, square), stop)
        store(g, i, splat(g, 0), stop)
        store(p, i, moved, stop)
