"""Tiles: overlapping grids of receptive fields, of which one cell in each grid is active."""

from typing import Any

from llvmlite import ir

from nngraph.engine.chance import scramble, whole_part
from nngraph.engine.compiler import inline
from nngraph.engine.machine import Machine, Record, Span, axes, fill, frame, int32s
from nngraph.engine.packs import formula, minimum, total
from nngraph.engine.spans import load, load_like, splat, store, width

_step_along = formula(lambda cell, position, stride: cell + whole_part(position) * stride)


@formula
def _hashed(cell: Any, size: Any) -> Any:
    wide = scramble(cell).convert("zext", ir.IntType(64)) * size.convert("zext", ir.IntType(64))
    return (wide >> 32).convert("trunc", ir.IntType(32))


@inline
def _active(m: Machine, tick: Span, lane: int) -> Span:
    return int32s(tick + 2 * m.head.pitch * m.lanes) + lane * m.head.active


@inline
def locate(m: Machine, stage: Record, now: int) -> None:
    """Find each tiling's cell. If the plan keeps the cells as neurons, set those to 1 and the rest to 0.

    The stage's integers: the number of axes, whether it is hashed, each axis, each tiling's first cell, and
    each tiling's size. Its reals, for each axis: the range's low end, cells per unit, each tiling's offset.
    """
    tilings, count, is_hashed = stage.count, m.code[stage.integers], m.code[stage.integers + 1]
    inputs = axes(m.code + (stage.integers + 2))
    firsts, x = int32s(inputs + count), frame(m, now, 0) + stage.start * m.lanes
    fill(x, stage.size * m.lanes, 0.0)
    for lane in range(m.lanes):
        cells = _active(m, frame(m, now, 0), lane) + stage.slot
        for t in range(0, tilings, width(x)):
            cell = splat(cells, 0, splat(x, 0))
            for a in range(count):
                axis, reals = inputs[a], m.constants + (stage.reals + a * (2 + tilings))
                place = (frame(m, now, axis.delay)[axis.row * m.lanes + lane] - reals[0]) * reals[1]
                inside = splat(x, place if place > 0 else reals[0] - reals[0])
                cell = _step_along(cell, minimum(inside + load(reals, 2 + t), axis.resolution), axis.stride)
            if is_hashed:
                cell = _hashed(cell, load_like(firsts, tilings + t, cell))
            store(cells, t, cell + load_like(firsts, t, cell), tilings)
        for t in range(tilings if stage.size else 0):
            x[cells[t] * m.lanes + lane] = 1


@inline
def forward(m: Machine, block: Record, s: Span, tick: Span, w: Span) -> None:
    """Add the weights of the active cells alone."""
    step, tilings = block.source_step, block.sources
    for lane in range(m.lanes):
        cells = _active(m, tick, lane) + block.source
        for j in range(block.targets):
            column, result = w + j * block.target_step, total(splat(s, 0))
            for t in range(tilings):
                result += column[cells[t] * step]
            s[j * m.lanes + lane] += result


@inline
def backward(m: Machine, block: Record, gs: Span, tick: Span, gw: Span) -> None:
    step, tilings = block.source_step, block.sources
    for lane in range(m.lanes):
        cells = _active(m, tick, lane) + block.source
        for j in range(block.targets):
            column, error = gw + j * block.target_step, gs[j * m.lanes + lane]
            for t in range(tilings):
                column[cells[t] * step] += error
