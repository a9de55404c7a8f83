"""Sparse blocks: runs of connections, one run for each target."""

from nngraph.engine.compiler import inline, kernel
from nngraph.engine.counting import upto
from nngraph.engine.machine import Record, Span
from nngraph.engine.packs import total
from nngraph.engine.spans import load2, load4, splat, store, width


@kernel
def forward(block: Record, code: Span, s: Span, x: Span, w: Span, lanes: int, first: int, last: int) -> None:
    """``s[j] += Σ wᵢⱼ x[i]``, for the runs from `first` to `last`."""
    runs, columns, size = code + block.runs, code + block.columns, width(s)
    begin = runs[2 * first - 1] if first else 0
    if lanes == 1:
        for run in upto(first, last):
            row, end = runs[2 * run], runs[2 * run + 1]
            s[row] += _dot(w, x, columns, begin, end)
            begin = end
        return
    wide = lanes - lanes % (4 * size)
    for run in upto(first, last):
        into, end = s + runs[2 * run] * lanes, runs[2 * run + 1]
        for lane in upto(0, wide, 4 * size):
            four, some = load4(into, lane), x + lane
            for k in upto(begin, end):
                four += load4(some, columns[k] * lanes) * w[k]
            store(into, lane, four)
        for lane in upto(wide, lanes, 2 * size):
            two, some = load2(into, lane), x + lane
            for k in upto(begin, end):
                two += load2(some, columns[k] * lanes) * w[k]
            store(into, lane, two)
        begin = end


@inline
def _dot(w: Span, x: Span, columns: Span, k: int, end: int) -> float:
    even = odd = total(splat(w, 0))
    while k + 1 < end:
        even += w[k] * x[columns[k]]
        odd += w[k + 1] * x[columns[k + 1]]
        k += 2
    if k < end:
        even += w[k] * x[columns[k]]
    return even + odd


@kernel
def backward(block: Record, code: Span, gs: Span, x: Span, w: Span, gx: Span, gw: Span, lanes: int) -> None:
    """``gx[i] += wᵢⱼ gs[j]`` and ``gwᵢⱼ += x[i] gs[j]``, in one pass over the connections."""
    runs, columns, size = code + block.runs, code + block.columns, width(gs)
    begin, wide = 0, lanes - lanes % (4 * size)
    for run in upto(block.targets):
        error, end = gs + runs[2 * run] * lanes, runs[2 * run + 1]
        if lanes == 1:
            one = error[0]
            for k in upto(begin, end):
                gx[columns[k]] += w[k] * one
                gw[k] += x[columns[k]] * one
        else:
            for lane in upto(0, wide, 4 * size):
                four = load4(error, lane)
                for k in upto(begin, end):
                    place = columns[k] * lanes + lane
                    store(gx, place, load4(gx, place) + four * w[k])
                    gw[k] += total(load4(x, place) * four)
            for lane in upto(wide, lanes, 2 * size):
                some = load2(error, lane)
                for k in upto(begin, end):
                    place = columns[k] * lanes + lane
                    store(gx, place, load2(gx, place) + some * w[k])
                    gw[k] += total(load2(x, place) * some)
        begin = end
