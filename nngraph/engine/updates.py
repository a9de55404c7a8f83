"""What every iterative rule shares: batches and epochs, and the step from a gradient to new weights."""

from __future__ import annotations

import numpy as np

from nngraph.engine import layout
from nngraph.engine.chance import EPOCH, mix, shuffle
from nngraph.engine.compiler import inline, kernel
from nngraph.engine.machine import Machine, Span, at, ranges
from nngraph.engine.packs import magnitude, maximum, minimum, sqrt, where
from nngraph.engine.spans import load, splat, store, width

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # Adam's, as its authors give them
TINY = 1e-30  # a fading velocity is dropped here, before it becomes subnormal and slow


@inline
def open_batch(m: Machine, order: Span) -> int:
    """The size of the next batch, which lies in `order` at the job's position."""
    job = m.job
    if job.shuffle and job.position == 0 and job.tick == 0:
        shuffle(order, job.samples, mix(mix(job.seed, EPOCH), job.epoch))
    return min(job.batch, job.samples - job.position)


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


@kernel
def step(m: Machine, g: Span, moments: Span, rate: float) -> None:
    """Apply the gradient. For SGD, `g` is the velocity: the backward pass has added −rate · gradient to it."""
    job, stored, origins = m.job, m.head.stored, m.code + m.head.origins
    learning = ranges(m.schedules + (job.heats + 2))
    copied = learning + job.own_ranges
    for r in range(job.copy_ranges):  # the gradient of a copy belongs to its original
        for k in range(copied[r].start, copied[r].stop):
            g[origins[k - stored]] += g[k]
            g[k] = 0
    if job.method == layout.GRADIENT:
        return
    p, zero, is_adam, momentum = m.values, splat(g, 0), job.method == layout.ADAM, splat(g, job.momentum)
    pace, unbias = zero, zero
    if is_adam:
        job.fade1, job.fade2 = job.fade1 * BETA1, job.fade2 * BETA2
        pace, unbias = splat(g, rate / (1 - job.fade1)), splat(g, 1 / np.sqrt(1 - job.fade2))
    for r in range(job.own_ranges):
        stop, low, high = learning[r].stop, splat(g, learning[r].low), splat(g, learning[r].high)
        for i in range(learning[r].start, stop, width(g)):
            change = load(g, i)
            if is_adam:
                mean = load(moments, i) * BETA1 + change * (1 - BETA1)
                square = load(moments, stored + i) * BETA2 + change * change * (1 - BETA2)
                store(moments, i, where(magnitude(mean) < TINY, 0, mean), stop)
                store(moments + stored, i, where(square < TINY, 0, square), stop)
                store(g, i, zero, stop)
                change = (0 - pace) * mean / (sqrt(square) * unbias + EPSILON)
            else:
                store(g, i, where(magnitude(change) < TINY, 0, change * momentum), stop)
            store(p, i, minimum(maximum(load(p, i) + change, low), high), stop)
    for r in range(job.copy_ranges):
        copies = at(m, stored)
        for k in range(copied[r].start - stored, copied[r].stop - stored):
            copies[k] = p[origins[k]]
