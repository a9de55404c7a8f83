"""The entry point for the rules that learn from errors: forward, loss, backward, step."""

from __future__ import annotations

import numpy as np

from nngraph.engine import layout, tick, tiles
from nngraph.engine.crew import assist
from nngraph.engine.dialect import inline, kernel, part, upto, whole
from nngraph.engine.layout import CLOCK, END, MEASURE, PLACE, SAMPLE
from nngraph.engine.losses import ROW, Lesson, row_of, score
from nngraph.engine.machine import (
    Code,
    Data,
    Doubles,
    Longs,
    Machine,
    Reals,
    Span,
    assemble,
    at,
    block_at,
    column,
    fill,
    following,
    frame,
    gradient_frame,
    on,
    one_lane,
    scheduled,
    stage_at,
)
from nngraph.engine.samples import begin, feed, force, has_settled, keep_snapshot, spoilt_input, watch
from nngraph.engine.updates import close_batch, open_batch, step


def descend(
    code: Code,
    values: Reals,
    constants: Reals,
    job: Longs,
    extras: Code,
    work: Reals,
    inputs: Data,
    targets: Data,
    emphasis: Data,
    starts: Longs,
    order: Longs,
    gradient: Reals,
    moments: Reals,
    out: Reals,
    losses: Doubles,
    budget: int,
) -> int:
    """Make up to `budget` updates, going on from where the job stands. Gives 1 on an overflow, else 0.

    The extras hold each stage's flags, each block's, and each output's kind of loss. Each error is multiplied
    by its `emphasis`. `starts` bounds the sequences, and `losses` receives each finished epoch's mean.
    A thread with a budget of 0 assists the one that has a budget.
    """
    m = assemble(code, values, constants, job, extras, work)
    data = whole(inputs), whole(targets), whole(emphasis), whole(starts), whole(order)
    lesson = Lesson(*data, whole(gradient), whole(moments), whole(out), whole(losses))
    if budget == 0:
        assist(m)
    return _choose(m, lesson, budget) if budget else 0


@kernel
def _choose(m: Machine, lesson: Lesson, budget: int) -> int:
    """Online learning without memory gets its own machine code, from the same source."""
    m.job.finished = 0
    if m.job.readout:
        return _readout_updates(one_lane(m, True), lesson, budget)
    if m.job.batch == 1 and not (m.depth or m.job.sequence or m.job.noisy or m.job.teacher):
        return _updates(one_lane(m, True), lesson, budget)
    return _updates(m, lesson, budget)


@inline
def _updates(m: Machine, lesson: Lesson, budget: int) -> int:
    task, g = m.job, lesson.gradient
    for _ in upto(budget):
        count = open_batch(m, lesson.order)
        rate = scheduled(m.schedules[task.heats], task.updates, 0)
        scale = (-rate if task.method in (layout.IN_PLACE, layout.SGD) else 1.0) / count
        first, last, longest = 0 if m.is_plain else task.tick, 0, 0
        for tile in upto(0, count, m.lanes):
            longest = _seat(m, lesson.order + (task.position + tile), count - tile, lesson.starts)
            last = _forward(m, lesson, first, 1 if m.is_plain else min(longest, first + task.window), scale)
            if last < 0 or not task.loss < task.ceiling:
                return 1
            if task.method != MEASURE:
                goes_on = on(m, task.carry) or (on(m, task.sequence) and last < longest)
                _backward(m, lesson, g, first, last, goes_on)
        if task.method > MEASURE and task.method != layout.IN_PLACE:
            step(m, g, lesson.moments, rate)
        task.updates += 1
        task.tick = last if on(m, m.job.sequence) and last < longest else 0
        if task.tick == 0 and close_batch(m, count, lesson.losses):
            break
    return 0


@inline
def _readout_updates(m: Machine, lesson: Lesson, budget: int) -> int:
    """`_updates` for linear outputs that read only tiles, whose sums cost less than the tables."""
    task, cells, outputs, block = m.job, stage_at(m, 0), stage_at(m, 1), block_at(m, 0)
    x, w, errors = frame(m, 0, 0), m.values + block.weights, _errors(m, 0)
    y, thresholds = x + outputs.start, at(m, outputs.thresholds)
    for _ in upto(budget):
        open_batch(m, lesson.order)
        column(m, ROW)[0] = row = lesson.order[task.position]
        column(m, PLACE)[0], column(m, END)[0] = row * m.head.inputs, 1
        feed(m, lesson.inputs, 0)
        tiles.locate(m, cells, 0)
        for j in upto(outputs.size):
            y[j] = -thresholds[j]
        tiles.forward(m, block, y, x, w)
        score(m, lesson, 0, 0, errors, -scheduled(m.schedules[task.heats], task.updates, 0))
        if not task.loss < task.ceiling:
            return 1
        tiles.backward(m, block, errors, x, w)
        task.updates += 1
        if close_batch(m, 1, lesson.losses):
            break
    return 0


@inline
def _seat(m: Machine, order: Span, count: int, starts: Span) -> int:
    """Give each lane its sample. Gives the most ticks that any of them takes."""
    job, longest = m.job, 0
    for lane in upto(m.lanes):
        sample = order[min(lane, count - 1)]
        row, length = (
            (starts[sample], starts[sample + 1] - starts[sample])
            if on(m, m.job.sequence)
            else (sample, job.ticks)
        )
        column(m, SAMPLE)[lane] = sample + job.epoch * job.samples  # so that each epoch has its own noise
        column(m, ROW)[lane], column(m, END)[lane] = row, length if lane < count else 0
        column(m, CLOCK)[lane] = job.epoch if on(m, m.job.carry) else 0
        longest = max(longest, length)
    return longest


@inline
def _errors(m: Machine, t: int) -> Span:
    """For the window's tick `t`: the gradient by each output, then the value that the teacher replaced."""
    return part(m.work, m.job.seen, m.job.turned) + 2 * t * m.head.outputs * m.lanes


@inline
def _forward(m: Machine, lesson: Lesson, first: int, last: int, scale: float) -> int:
    """Run a window of ticks and score them. Gives the tick after the last, or −1 on an overflow."""
    job, ends, size = m.job, column(m, END), m.head.outputs
    for t in upto(first, last):
        for lane in upto(m.lanes):
            column(m, PLACE)[lane] = row_of(m, lane, t) * (size if job.probe else m.head.inputs)
        if t == 0 and m.depth and not (on(m, m.job.carry) and job.updates):
            job.now = 0
            begin(m, lesson.inputs, lesson.out)
        job.now = now = following(m, job.now)
        feed(m, lesson.inputs, now)
        if (job.emit and spoilt_input(m, now, t) >= 0) or tick.forward(m, now, t, m.head.stage_count) >= 0:
            return -1
        if on(m, m.job.judge):
            watch(m, frame(m, now, 0), frame(m, now, 1), True)
        errors, goes_on = _errors(m, 0 if job.method == MEASURE else t - first), False
        for lane in upto(m.lanes):
            if on(m, m.job.judge) and t < ends[lane] and has_settled(m, lane):
                ends[lane] = t + 1
            goes_on |= t + 1 < ends[lane]
            score(m, lesson, lane, t, errors, scale)
            if on(m, m.job.teacher):
                force(m, now, lane, lesson.targets + row_of(m, lane, t) * size)
        if not goes_on:
            return t + 1
    return last


@inline
def _backward(m: Machine, lesson: Lesson, g: Span, first: int, last: int, goes_on: bool) -> None:
    job, size, lanes, rows = m.job, m.head.outputs, m.lanes, m.code + m.head.output_rows
    spoils = goes_on and (on(m, m.head.loops) or on(m, m.job.teacher))  # going back rewrites the frames
    if spoils:
        keep_snapshot(m, job.now, False)
    now = job.now
    for done in upto(last - first):
        t = last - 1 - done
        x, gx, errors = frame(m, now, 0), gradient_frame(m, t, 0), _errors(m, t - first)
        for j in upto(size):
            for lane in upto(lanes):
                place, own = rows[j] * lanes + lane, errors[(size + j) * lanes + lane]
                if on(m, m.job.teacher) and not np.isnan(lesson.targets[row_of(m, lane, t) * size + j]):
                    x[place], gx[place] = own, 0
                gx[place] += errors[j * lanes + lane]
        tick.backward(m, g, now, t)
        now = now - 1 if now else m.frames - 1
    for delay in upto(min(m.depth, job.reach)):  # drop what went back past the window's start
        fill(gradient_frame(m, first, delay + 1), 2 * m.head.pitch * lanes, 0.0)
    if spoils:
        keep_snapshot(m, job.now, True)
