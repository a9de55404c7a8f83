"""From a stage's net inputs to its values, and the gradient back again."""

import numpy as np

from nngraph.activations import ELEMENTWISE
from nngraph.engine import layout
from nngraph.engine.chance import uniform
from nngraph.engine.dialect import (
    exp,
    inline,
    kernel,
    largest,
    leading,
    load,
    load2,
    maximum,
    minimum,
    part,
    positions,
    splat,
    store,
    switch,
    total,
    upto,
    where,
    width,
)
from nngraph.engine.layout import (
    GAIN,
    HOLD,
    LEAK,
    NEEDS_Z,
    RAMP,
    SIGN,
    SOFTMAX,
    STEP,
    TABLE,
    TAU,
    WARM,
    WINNER,
)
from nngraph.engine.machine import (
    Machine,
    Pack,
    Record,
    Span,
    column,
    constant,
    copy,
    each,
    frame,
    int32s,
    on,
)

_value = switch([activation.f for activation in ELEMENTWISE.values()])
_slope = switch([activation.slope for activation in ELEMENTWISE.values()])


@inline
def _own(m: Machine, stage: Record, which: int, i: int, model: Pack) -> Pack:
    return each(constant(m, which, stage.start), i, m.lanes, model)


@inline
def _gained(m: Machine, stage: Record, pack: Pack, i: int) -> Pack:
    return pack * _own(m, stage, layout.GAINS, i, pack) if stage.flags & GAIN else pack


@inline
def is_warm(m: Machine, stage: Record) -> bool:
    return m.job.noisy != 0 and (m.job.heated != 0 or stage.flags & WARM != 0)


@inline
def coldness_of(m: Machine, stage: Record, temperature: Pack) -> Pack:
    """(high − low) / T, for the neuron's own temperature unless a schedule or the call overrides it."""
    if m.job.heated or stage.schedule >= 0:
        temperature = splat(
            m.work, part(m.work, m.job.heat, m.job.back)[0 if m.job.heated else stage.schedule]
        )
    return (2 if stage.activation == SIGN else 1) / temperature


@inline
def decide(m: Machine, stage: Record, z: Pack, old: Pack, coldness: Pack, key: Pack) -> Pack:
    """A `step` or `sign` neuron's new value."""
    high, low = splat(m.work, 1), splat(m.work, -1 if stage.activation == SIGN else 0)
    x = where(z >= 0, high, low)
    if stage.flags & HOLD:
        x = where(z == 0, old, x)
    if not is_warm(m, stage):
        return x
    drawn = where(uniform(z, key) * (exp(0 - coldness * z) + 1) < 1, high, low)
    return where(coldness < np.inf, drawn, x)


@inline
def _table(m: Machine, stage: Record, z: Pack) -> tuple[Pack, Pack]:
    """A piecewise linear function and its slope, from (s, x, slope from there on) for each point."""
    points = m.constants + stage.reals
    x, slope = splat(points, points[1]), splat(points, 0)
    for k in upto(0, 3 * stage.count, 3):
        x = where(z >= points[k], (z - points[k]) * points[k + 2] + points[k + 1], x)
        slope = where(z >= points[k], points[k + 2], slope)
    return x, slope


@inline
def best(m: Machine, stage: Record, s: Span, lane: int) -> tuple[Pack, Pack]:
    """The node's largest gain · s, and the first row that has it, for a pack of lanes."""
    size, step = stage.size * m.lanes, max(m.lanes, width(s))
    top, winner = splat(s, -np.inf), splat(s, 0)
    row = positions(top) if m.lanes == 1 else winner
    for i in upto(lane, size, step):
        z = _gained(m, stage, load(s, i), i)
        if i + width(s) > size:
            z = leading(z, size - i, -np.inf)
        top, winner = maximum(top, z), where(z > top, row, winner)
        row += width(s) if m.lanes == 1 else 1
    if m.lanes == 1:
        winner = splat(s, -largest(where(top == largest(top), 0 - winner, -np.inf)))
        top = splat(s, largest(top))
    return top, winner


@inline
def _compete(m: Machine, stage: Record, s: Span, x: Span) -> None:
    size, step = stage.size * m.lanes, max(m.lanes, width(s))
    for lane in upto(0, m.lanes, width(s)):
        top, winner = best(m, stage, s, lane)
        sums = splat(s, 0)
        if stage.activation == WINNER:
            row = positions(top) if m.lanes == 1 else sums
            for i in upto(lane, size, step):
                store(x, i, where(row == winner, 1, sums), size)
                row += width(s) if m.lanes == 1 else 1
            continue
        # No share falls to zero, so cross-entropy keeps its gradient however wrong the output.
        least = -69 if width(s) == width(int32s(s)) else -690
        for i in upto(lane, size, step):
            share = leading(exp(maximum(_gained(m, stage, load(s, i), i) - top, least)), size - i, 0)
            store(x, i, share, size)
            sums += share
        scale = 1 / (splat(s, total(sums)) if m.lanes == 1 else sums)
        for i in upto(lane, size, step):
            store(x, i, load(x, i) * scale, size)


@inline
def _fire(m: Machine, stage: Record, s: Span, x: Span, old: Span) -> None:
    lanes, size, zero = m.lanes, stage.size * m.lanes, splat(s, 0)
    keys, salts = int32s(column(m, layout.KEY)), m.code + (m.head.salts + stage.start)
    for row in upto(0, stage.size, width(s) if lanes == 1 else 1):
        gain, salt = (
            each(constant(m, layout.GAINS, stage.start + row), 0, lanes, zero),
            each(salts + row, 0, lanes, zero),
        )
        coldness = coldness_of(
            m, stage, each(constant(m, layout.TEMPERATURES, stage.start + row), 0, lanes, zero)
        )
        for lane in upto(0, lanes, width(s)):
            i = row * lanes + lane
            key = salt + keys[0] if lanes == 1 else salt + each(keys, lane, 1, salt)
            store(x, i, decide(m, stage, gain * load(s, i), load(old, i), coldness, key), size)


@kernel
def activate(m: Machine, stage: Record, s: Span, x: Span, old: Span) -> None:
    """x = f(gain · s)"""
    size, code = stage.size * m.lanes, stage.activation
    if code < RAMP and not stage.flags & GAIN:
        for i in upto(0, size, 2 * width(s)):  # two packs hide each other's latency
            store(x, i, _value(code, load2(s, i)), size)
    elif code in (SOFTMAX, WINNER):
        _compete(m, stage, s, x)
    elif code >= STEP:
        _fire(m, stage, s, x, old)
    else:
        for i in upto(0, size, width(s)):
            z = _gained(m, stage, load(s, i), i)
            if code == RAMP:
                z = minimum(maximum(z, _own(m, stage, layout.LOWS, i, z)), _own(m, stage, layout.HIGHS, i, z))
            else:
                z = _table(m, stage, z)[0] if code == TABLE else _value(code, z)
            store(x, i, z, size)


@kernel
def approach(m: Machine, stage: Record, to: Span, old: Span, new: Span) -> None:
    """(1 − pace) · old + pace · new, where the pace is the leak, or 1 − e^(−dt/τ)."""
    size = stage.size * m.lanes
    for i in upto(0, size, width(to)):
        pace = _own(m, stage, layout.PACES, i, load(new, i))
        store(to, i, (1 - pace) * load(old, i) + pace * load(new, i), size)


@inline
def forward(m: Machine, stage: Record, s: Span, now: int) -> None:
    x = frame(m, now, 0) + stage.start * m.lanes
    old = frame(m, now, min(m.depth, 1)) + stage.start * m.lanes
    if on(m, stage.flags & TAU):
        approach(m, stage, s, old + m.head.pitch * m.lanes, s)
    if stage.activation == layout.LINEAR and not stage.flags & GAIN:
        copy(x, s, stage.size * m.lanes)
    else:
        activate(m, stage, s, x, old)
    if on(m, stage.flags & LEAK):
        approach(m, stage, x, old, x)


@inline
def _through_softmax(m: Machine, stage: Record, gs: Span, gx: Span, x: Span) -> None:
    size, step = stage.size * m.lanes, max(m.lanes, width(x))
    for lane in upto(0, m.lanes, width(x)):
        mean = splat(x, 0)
        for i in upto(lane, size, step):
            mean += leading(load(gx, i) * load(x, i), size - i, 0)
        if m.lanes == 1:
            mean = splat(x, total(mean))
        for i in upto(lane, size, step):
            store(gs, i, _gained(m, stage, load(x, i) * (load(gx, i) - mean), i))


@kernel
def _hand_back(m: Machine, stage: Record, g: Span, earlier: Span) -> None:
    """The gradient through `approach`: the old value's share goes to `earlier`, the new one's stays."""
    size = stage.size * m.lanes
    for i in upto(0, size, width(g)):
        pace = _own(m, stage, layout.PACES, i, load(g, i))
        store(earlier, i, load(earlier, i) + (1 - pace) * load(g, i), size)
        store(g, i, pace * load(g, i), size)


@inline
def backward(m: Machine, stage: Record, gs: Span, x: Span, gx: Span, earlier: Span) -> None:
    """Turn the gradient by x into the gradient by s, and leave zeros in its place."""
    size, code, half = stage.size * m.lanes, stage.activation, m.head.pitch * m.lanes
    s, zero = x + half, splat(x, 0)
    if on(m, stage.flags & LEAK):
        _hand_back(m, stage, gx, earlier)
        if code <= SOFTMAX:
            activate(m, stage, s, gs, x)
            x = gs
    if code == SOFTMAX:
        _through_softmax(m, stage, gs, gx, x)
    for i in upto(0, size, width(x)):
        if code != SOFTMAX:
            z = _gained(m, stage, load(s, i), i) if stage.flags & NEEDS_Z else load(x, i)
            if code < RAMP:
                slope = _gained(m, stage, _slope(code, z), i)
            elif code == RAMP:
                slope = where(z > _own(m, stage, layout.LOWS, i, z), 1, zero)
                slope = _gained(m, stage, where(z < _own(m, stage, layout.HIGHS, i, z), slope, 0), i)
            elif code == TABLE:
                slope = _gained(m, stage, _table(m, stage, z)[1], i)
            else:  # a jump has no slope; the perceptron rule takes it as 1
                slope = splat(x, m.job.straight)
            store(gs, i, load(gx, i) * slope)
        store(gx, i, zero, size)
    if on(m, stage.flags & TAU):
        for i in upto(0, size, width(x)):
            store(gs, i, load(gs, i) + load(gx + half, i))
            store(gx + half, i, zero, size)
        _hand_back(m, stage, gs, earlier + half)
