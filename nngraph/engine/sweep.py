"""A dense loop of two-state neurons that update one at a time.

Each net input is kept, and adjusted only when a neuron flips. That is exact while every term is a whole
number; otherwise the sums are made afresh at each tick, so that rounding cannot build up.
"""

import numpy as np

from nngraph.engine import layout
from nngraph.engine.dialect import first, kernel, load4, part, splat, store, upto, width
from nngraph.engine.machine import Machine, Record, Span, at, column, constant, fill, int32s
from nngraph.engine.neurons import coldness_of, decide, is_warm
from nngraph.engine.products import multiply


@kernel
def forward(m: Machine, stage: Record, s: Span, x: Span, tick: int) -> None:
    """Update the loop's values `x`, given the net inputs `s` from outside it."""
    size, lanes, weights = stage.size, m.lanes, at(m, stage.reals)
    pitch = stage.count  # a row of sums, and of weights, is padded with zeros to whole registers
    area = part(m.work, m.job.fields, m.job.lane_table) + stage.slot * lanes
    exact, fields = area, area + 4 * width(s) * lanes
    if tick == 0 or not exact[0]:
        fill(fields, lanes * pitch, 0.0)
        multiply(fields, pitch, x, 1, lanes, weights, pitch, lanes, size, size)
        fractions = 0
        for i in upto(size * lanes):
            fractions += x[i] != np.floor(x[i]) or abs(x[i]) > 1
        exact[0] = stage.flags & layout.WHOLE_NUMBERS != 0 and not fractions and not m.job.teacher
    turns, gains = int32s(m.work + m.job.turns), constant(m, layout.GAINS, stage.start)
    cold, low = not is_warm(m, stage), -1 if stage.activation == layout.SIGN else 0
    for lane in upto(lanes):
        field = fields + lane * pitch
        for turn in upto(size if tick < column(m, layout.END)[lane] else 0):
            i = turns[stage.turn + turn] - stage.turn if stage.turn >= 0 else turn
            place = i * lanes + lane
            s[place] += field[i]
            z, old = s[place] * gains[i], x[place]
            if (cold & (((z > 0) & (old == 1)) | ((z < 0) & (old == low)))) or (
                m.job.clamps and m.extras[stage.start + i] >= 0
            ):
                continue
            coldness = coldness_of(m, stage, splat(s, constant(m, layout.TEMPERATURES, stage.start)[i]))
            key = m.code[m.head.salts + stage.start + i] + int32s(column(m, layout.KEY))[lane]
            x[place] = first(
                decide(m, stage, splat(s, z), splat(s, old), coldness, splat(m.code, key, coldness))
            )
            if x[place] != old:
                change, row = x[place] - old, weights + i * pitch
                for j in upto(0, pitch, 4 * width(s)):
                    store(field, j, load4(field, j) + load4(row, j) * change)
