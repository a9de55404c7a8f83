"""The data of a lesson, and the loss of a tick with its gradient by the outputs."""

from typing import NamedTuple

import numpy as np

from nngraph.activations import FLOOR
from nngraph.engine import layout
from nngraph.engine.dialect import inline, upto
from nngraph.engine.layout import END, VERDICT
from nngraph.engine.machine import Machine, Span, column, frame, on

ROW = VERDICT  # learning has no verdicts; the column holds each lane's first row of data


class Lesson(NamedTuple):
    inputs: Span
    targets: Span
    emphasis: Span
    starts: Span
    order: Span
    gradient: Span
    moments: Span
    out: Span
    losses: Span


@inline
def row_of(m: Machine, lane: int, t: int) -> int:
    """A lane's row of data at tick `t`. Past the end of its sequence, the last."""
    return column(m, ROW)[lane] + (max(min(t, column(m, END)[lane] - 1), 0) if on(m, m.job.sequence) else 0)


@inline
def score(m: Machine, lesson: Lesson, lane: int, tick: int, errors: Span, scale: float) -> None:
    """Add a lane's loss to the job's, and keep its gradient. A NaN target adds nothing."""
    x, size, lanes, loss = frame(m, m.job.now, 0), m.head.outputs, m.lanes, 0.0
    row, end = row_of(m, lane, tick), column(m, END)[lane]
    targets, emphasis = lesson.targets + row * size, lesson.emphasis + row * m.job.emphasis_step
    is_due = tick < end if on(m, m.job.sequence) else tick + 1 == end
    counts, emits = is_due and tick >= m.job.warmup, is_due and m.job.emit != 0
    rows, kinds = m.code + m.head.output_rows, m.extras + (m.head.stage_count + m.head.block_count)
    for j in upto(size):
        y, slope = np.float64(x[rows[j] * lanes + lane]), 0.0
        if emits:
            lesson.out[row * size + j] = y
        if counts and targets[j] == targets[j]:
            t = np.float64(targets[j])
            if kinds[j] == layout.SQUARED:
                slope = y - t
                loss += 0.5 * slope * slope
            elif kinds[j] == layout.BINARY_ENTROPY:
                slope = (y - t) / max(y * (1 - y), FLOOR)
                loss -= _weighted_log(t, y) + _weighted_log(1 - t, max(1 - y, 1e-16))
            elif t != 0:
                slope = -t / y
                loss -= _weighted_log(t, y)
            slope *= scale * emphasis[j]
        errors[j * lanes + lane], errors[(size + j) * lanes + lane] = slope, y
    m.job.loss += loss


@inline
def _weighted_log(weight: float, p: float) -> float:
    return weight * np.log(max(p, 1e-300)) if weight != 0 else 0.0
