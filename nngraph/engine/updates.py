"""What every iterative rule shares: batches and epochs, and the step from a gradient to new weights."""

from __future__ import annotations

import numpy as np

from nngraph.engine import layout
from nngraph.engine.chance import EPOCH, mix, shuffle
from nngraph.engine.compiler import inline, kernel
from nngraph.engine.counting import upto
from nngraph.engine.machine import Machine, Record, Span, at, ranges
from nngraph.engine.packs import magnitude, maximum, minimum, sqrt, where
from nngraph.engine.spans import load, load2, splat, store, width

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # Adam's, as its authors give them
TINY = 1e-30  # a fading velocity is dropped here, before it becomes subnormal and slow


@inline
def open_batch(m: Machine, order: Span) -> int:
    """The size of the next batch, which lies in `order` at the job's position."""
    job = m.job
    if job.shuffle and job.position == 0 and job.tick == 0:
        shuffle(order, job.samples, mix(mix(job.seed, EPOCH), job.epoch))
    return 1 if m.is_plain else min(job.batch, job.samples - job.position)


@inline
def close_batch(m: Machine, count: int, losses: Span) -> bool:
    """Move past a batch. Gives whether the call is over: at its last epoch, or at the goal."""
    job = m.job
    job.position += count
    if job.position < job.samples:
        return False
    losses[job.finished] = mean = job.loss / job.samples
    job.position, job.loss = 0, 0.0
    job.epoch += 1
    job.finished += 1
    return job.finished == job.epochs or mean <= job.goal


@inline
def step(m: Machine, g: Span, moments: Span, rate: float) -> None:
    """Apply the gradient. For SGD, `g` is the velocity: the backward pass has added −rate · gradient to it."""
    job, stored, origins = m.job, m.head.stored, m.code + m.head.origins
    learning = ranges(m.schedules + (job.heats + 2))
    copied = learning + job.own_ranges
    for r in upto(job.copy_ranges):  # the gradient of a copy belongs to its original
        for k in upto(copied[r].start, copied[r].stop):
            g[origins[k - stored]] += g[k]
            g[k] = 0
    if job.method == layout.GRADIENT:
        return
    if job.method == layout.ADAM:
        job.fade1, job.fade2 = job.fade1 * BETA1, job.fade2 * BETA2
    for r in upto(job.own_ranges):
        if job.method == layout.ADAM:
            pace, unbias = rate / (1 - job.fade1), 1 / np.sqrt(1 - job.fade2)
            _adam(m.values, g, moments, moments + stored, learning[r], pace, unbias)
        else:
            _momentum(m.values, g, learning[r], job.momentum)
    for r in upto(job.copy_ranges):
        copies = at(m, stored)
        for k in upto(copied[r].start - stored, copied[r].stop - stored):
            copies[k] = m.values[origins[k]]


@kernel
def _momentum(p: Span, velocity: Span, span: Record, momentum: float) -> None:
    stop, low, high = span.stop, span.low, span.high
    for i in upto(span.start, stop, 2 * width(p)):
        change = load2(velocity, i)
        moved = minimum(maximum(load2(p, i) + change, low), high)
        store(velocity, i, where(magnitude(change) < TINY, 0, change * momentum), stop)
        store(p, i, moved, stop)


@kernel
def _adam(p: Span, g: Span, means: Span, squares: Span, span: Record, pace: float, unbias: float) -> None:
    stop, low, high = span.stop, span.low, span.high
    for i in upto(span.start, stop, width(p)):
        slope = load(g, i)
        mean = load(means, i) * BETA1 + slope * (1 - BETA1)
        square = load(squares, i) * BETA2 + slope * slope * (1 - BETA2)
        moved = minimum(maximum(load(p, i) - mean * pace / (sqrt(square) * unbias + EPSILON), low), high)
        store(means, i, where(magnitude(mean) < TINY, 0, mean), stop)
        store(squares, i, where(square < TINY, 0, square), stop)
        store(g, i, splat(g, 0), stop)
        store(p, i, moved, stop)
