"""The equations of neurons as ONNX operators, on ``[sample, neuron]`` tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nngraph.activations import BINARY
from nngraph.arrays import Floats, Ints
from nngraph.engine.layout import AXIS
from nngraph.formats.onnx.program import Columns, Program
from nngraph.spec import NodeSpec, Table

OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "exp": "Exp",
    "sin": "Sin",
    "abs": "Abs",
    "softmax": "Softmax",
}
"""The activations that ONNX has as they are."""

DENSE = 0.05
"""From this share of all possible connections, a matrix product is quicker than picking each one out."""


def net_input(op: Program, combine: str, x: str, shape: tuple[int, int], i: Ints, j: Ints, w: Floats) -> str:
    """Each target's terms, combined. Weight `w` leads from column `i` of `x` to target `j`, in j's order."""
    if combine == "sum" and len(w) >= DENSE * shape[0] * shape[1]:
        return op("MatMul", x, matrix(shape, i, j, w))
    # Targets with about as many connections share a padded block, so that a hub does not widen them all.
    counts = np.bincount(j, minlength=shape[1])
    rank, band = np.arange(len(j)) - (counts.cumsum() - counts)[j], np.frexp(counts)[1]
    results = Columns(op, shape[1])
    for number in np.unique(band):
        targets, own = np.flatnonzero(band == number), band[j] == number
        place = np.searchsorted(targets, j[own]), rank[own]
        columns, weights, present = np.zeros((3, len(targets), max(counts[targets].max(), 1)))
        columns[place], weights[place], present[place] = i[own], w[own], 1
        results.put(
            targets, _combined(op, combine, op("Gather", x, columns.astype(int), axis=1), weights, present)
        )
    return results.take(np.arange(shape[1]))


def matrix(shape: tuple[int, int], i: Ints, j: Ints, w: Floats) -> Floats:
    """The weights as ``[source][target]``."""
    return np.bincount(i * shape[1] + j, w, shape[0] * shape[1]).astype(float, copy=False).reshape(shape)


def _combined(op: Program, combine: str, x: str, weights: Floats, present: Floats) -> str:
    if combine == "distance":
        gaps = op("Mul", op("Sub", x, weights), present)
        return op("Neg", op("ReduceSum", op("Mul", gaps, gaps), [2], keepdims=0))
    terms = op("Mul", x, weights)
    if combine == "sum":
        return op("ReduceSum", terms, [2], keepdims=0)
    padding = (1 - present) * present[:, :1]  # With no terms at all, the product counts as 0.
    return op("ReduceProd", op("Add", terms, padding), [2], keepdims=0)


def activate(
    op: Program, spec: NodeSpec, own: Callable[[str], Floats], s: str, old: Callable[[], str]
) -> str:
    """f(gain · s). ``own(field)`` has a value for each neuron, and ``old()`` gives their last values."""
    gain, activation = own("gain"), spec.activation
    z = s if (gain == 1).all() else op("Mul", s, gain)
    if isinstance(activation, Table):
        points, values = activation.table.T
        along = op("Min", op("Relu", op("Sub", op("Unsqueeze", z, [2]), points[:-1])), np.diff(points))
        return op("Add", op("MatMul", along, np.diff(values) / np.diff(points)), values[0])
    if activation in BINARY:
        low, high = BINARY[activation]
        x = op("Add", op("Mul", _indicator(op, "GreaterOrEqual", z, 0.0), high - low), low)
        return (
            op("Add", x, op("Mul", _indicator(op, "Equal", z, 0.0), op("Sub", old(), x)))
            if spec.tie == "hold"
            else x
        )
    if activation == "ramp":
        return op("Min", op("Max", z, own("low")), own("high"))
    if activation == "winner":
        return _indicator(op, "Equal", op("ArgMax", z, axis=1), np.arange(len(gain)))
    return z if activation == "linear" else op(OPERATORS[activation], z)


def _indicator(op: Program, comparison: str, left: Any, right: Any) -> str:
    return op("Cast", op(comparison, left, right), to=op.real)


def active_cells(op: Program, x: str, integers: Ints, reals: Floats) -> str:
    """``[sample, tiling]``: the cell that `x` lies in, from the tables that `plan.tiling` makes."""
    count, is_hashed = integers[:2]
    end = 2 + count * AXIS.itemsize // 4
    axes, (firsts, sizes) = integers[2:end].astype(np.int32).view(AXIS), integers[end:].reshape(2, -1)
    place = op("Relu", op("Mul", op("Sub", x, reals[:, 0]), reals[:, 1]))
    shifted = op(
        "Min", op("Add", op("Unsqueeze", place, [2]), reals[:, 2:]), axes["resolution"][:, None] * 1.0
    )
    steps = op("Mod", op("Mul", op("Cast", shifted, to=op.WHOLE), axes["stride"][:, None]), 2**32)
    cell = op("ReduceSum", steps, [1], keepdims=0)
    if is_hashed:  # `engine.chance.scramble`, in 64 bits
        for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B - 2**32), (16, sizes):
            cell = op("Mod", cell, 2**32)
            cell = op("Mul", op("BitwiseXor", cell, op("Div", cell, 2**shift)), factor)
        cell = op("Div", cell, 2**32)
    return op("Add", cell, firsts)
