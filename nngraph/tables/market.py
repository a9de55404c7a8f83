"""Matrix Market files."""

import io
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import mmread
from scipy.sparse import coo_array

from nngraph import limits
from nngraph.errors import Error
from nngraph.files import read_text

NAMES = "neurons:"
"""Starts the comment that names the rows, as a JSON list."""


class Market(NamedTuple):
    """A matrix whose row is the source. A symmetric one has both its halves."""

    matrix: coo_array
    names: list[str]
    """As the file gives them, or else the positions from 0."""
    is_symmetric: bool


def read_market(path: Path) -> Market:
    """The real matrix in a file."""
    text = read_text(path).strip() + "\n"
    header = re.match(r"(%.*)\n((?:\s*%.*\n)*)\s*(\d{1,30})\s+(\d{1,30})(?:[ \t]+(\d{1,30}))?", text)
    try:
        if not header or "complex" in header[1].lower():
            raise ValueError("it must start with %%MatrixMarket and the size of a real matrix")
        rows, columns = int(header[3]), int(header[4])
        limits.check(max(rows, columns), limits.NEURONS, f"neurons in {path}", "Use a smaller matrix.")
        if int(header[5] or rows * columns // 2) > len(text):
            raise ValueError("it is too short for the size that it states")
        matrix = coo_array(mmread(io.StringIO(text)), dtype=float)
        if not np.isfinite(matrix.data).all():
            raise ValueError("it holds a value that is not finite")
        names = _names(header[2], max(rows, columns))
    except Error:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        cause = f"this cannot be read as Matrix Market: {str(error).rstrip('.')}"
        raise Error(f"{cause}. Export it again.", place=str(path)) from None
    return Market(matrix, names, header[1].lower().split()[-1] == "symmetric")


def _names(comments: str, count: int) -> list[str]:
    listed = re.search(rf"(?m)^%\s*{NAMES}\s*(\[.*\])\s*$", comments)
    names = list(map(str, json.loads(listed[1]) if listed else range(count)))
    if listed and not len(names) == len(set(names)) == count:
        raise ValueError(f"its `{NAMES}` comment must give {count} different names")
    return names
