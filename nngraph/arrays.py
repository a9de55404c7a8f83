"""Array types, grouping by key, and memory that the engine can read a whole vector register at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

SLACK = 64
"""Spare values after an array's last, which a vector may read and write back unchanged."""


def padded(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """``size`` zeros that start on a cache line, followed by `SLACK` more."""
    memory = np.zeros(size + SLACK + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size + SLACK]


def grouped(keys: Ints) -> list[Ints]:
    """The places that have each key, from the least key up.

    >>> grouped(np.array([7, 3, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
