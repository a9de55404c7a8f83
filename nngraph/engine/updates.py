"""What every iterative rule shares: batches and epochs, and the step from a gradient to new weights."""

from __future__ import annotations

import numpy as np

from nngraph.engine import crew, layout
from nngraph.engine.chance import EPOCH, mix, shuffle
from nngraph.engine.dialect import inline, upto
from nngraph.engine.machine import Machine, Span, at, ranges
from nngraph.engine.optimizers import BETA1, BETA2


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
    """Apply the gradient. For SGD, `g` is the velocity, to which the backward pass added −rate · gradient."""
    job, stored, origins = m.job, m.head.stored, m.code + m.head.origins
    learning = ranges(m.schedules + (job.heats + 2))
    copied = learning + job.own_ranges
    for r in upto(job.copy_ranges):  # the gradient of a copy belongs to its original
        for k in upto(copied[r].start, copied[r].stop):
            g[origins[k - stored]] += g[k]
            g[k] = 0
    if job.method == layout.GRADIENT:
        return
    kind, first, second = crew.MOMENTUM, job.momentum, 0.0
    if job.method == layout.ADAM:
        job.fade1, job.fade2 = job.fade1 * BETA1, job.fade2 * BETA2
        kind, first, second = crew.ADAM, rate / (1 - job.fade1), 1 / np.sqrt(1 - job.fade2)
    for r in upto(job.own_ranges):
        start, size = learning[r].start, learning[r].stop - learning[r].start
        spans = m.values + start, g + start, moments + start, moments + (stored + start)
        reals = learning[r].low, learning[r].high, first, second
        crew.share(m, crew.Task(kind, size, spans, (0, 0, 0, 0, 0, 0), reals), 16 * size)
    for r in upto(job.copy_ranges):
        copies = at(m, stored)
        for k in upto(copied[r].start - stored, copied[r].stop - stored):
            copies[k] = m.values[origins[k]]
