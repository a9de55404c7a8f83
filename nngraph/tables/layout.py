"""Which rows of a sheet or a text file are the title, the header and the data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from math import isnan
from typing import NamedTuple

import numpy as np

from nngraph.arrays import Floats
from nngraph.errors import Error, counted
from nngraph.tables import cells
from nngraph.tables.table import Column, Table, log

HEAD = 60
"""The layout is judged from this many rows."""

COMMENT = re.compile(r"#+(\s|$)|%+(\s|$)|```|sep=")

_SUMMARY = re.compile(
    r"(?i)((grand )?totals?|sum|mean|average|avg|median|min|max|count|sd|std|st\.? ?dev)?:?"
)

HeaderTest = Callable[[list[str]], bool]
"""Recognises a header by its names, which is the only way where the data are words too."""


class Row(NamedTuple):
    """The cells of one row that is not empty, without their padding."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def length(self) -> int:
        """The number of cells up to the last that is filled."""
        return max(at for at, cell in enumerate(self.cells, 1) if cell)

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return bool(COMMENT.match(first)) if first != "#" else len(self.filled) == 1


@dataclass(frozen=True)
class Layout:
    """How a table lies in its file."""

    source: str
    first: int
    """The line of the first row of data."""
    width: int
    least: int
    """Rows may leave out the cells after this many, which are empty."""
    names: list[str] | None
    counts: Row | None
    mark: str = ""


def first_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows that `judge` needs, however many comments come before them."""
    head, count = [], 0
    for row in rows:
        head.append(row)
        if (count := count + (not row.is_comment)) == HEAD:
            break
    return head


def judge(source: str, head: list[Row], is_header: HeaderTest | None = None) -> Layout:
    """Find the table among a file's first rows, and say which lines above it are passed over."""
    rows = [row for row in head if not row.is_comment]
    if not rows:
        raise Error("there is no data in this file.", place=source)
    body = rows[len(rows) // 2 :]
    widths = Counter(len(row.cells) for row in body + body + rows)
    width = max(widths, key=lambda cells: (widths[cells], cells))
    start = _first_data(rows, body, is_header)
    if start == len(rows):
        raise Error("there is a header, but no rows of data below it.", place=source)
    counts = rows[start] if _only_counts(rows[start], width) and start + 1 < len(rows) else None
    data = rows[start + bool(counts) :]
    least = max((row.length for row in data if len(row.cells) == width), default=width)
    above = rows[:start] or _commented_header(head, data[0])
    header = _header(above, data, width, least)
    for row in rows[:start]:
        if row is not header:
            log.warning(f"{source}:{row.line}: passed over as a title: {' '.join(row.filled)[:60]!r}")
        elif row.cells[0] == "0":
            log.warning(f"{source}:{row.line}: read as a header that numbers the columns")
    return Layout(source, data[0].line, width, least, header and _names(header, width, least), counts)


def _kind(cell: str) -> str:
    value = cells.number(cell, ".")
    return "word" if value is None else "empty" if not cell else "missing" if isnan(value) else "number"


def _first_data(rows: list[Row], body: list[Row], is_header: HeaderTest | None) -> int:
    """The first row with a number where the rows below have numbers, or with a name that they have too."""
    numeric = {at for row in body[-10:] for at, cell in enumerate(row.cells[:50]) if _kind(cell) == "number"}
    wordy = list(takewhile(lambda row: 0 in numeric and _kind(row.cells[0]) == "word", rows))
    if wordy and {_kind(cell) for cell in wordy[-1].filled} == {"word"}:
        return len(wordy)  # Whatever stands above a header is a title, even if it has numbers in it.
    for at, row in enumerate(rows):
        heads = (is_header and is_header(row.cells)) or _is_title(row, body)
        if (heads and not _recurs(row, rows)) or (at == 0 and _numbers_columns(row, rows[1:])):
            continue
        if any(_kind(cell) in ("number", "missing") for at, cell in enumerate(row.cells) if at in numeric):
            return at
        if (not numeric and len(rows) > 1) or (is_header and len(rows) == 1 and row.length < 4):
            return at
        if _recurs(row, body):
            return at
    return len(rows)


def _is_title(row: Row, body: list[Row]) -> bool:
    """Whether a row starts with a word, and is too short to be like the others."""
    if _kind(row.filled[0]) != "word" or len(row.filled) >= max(len(other.filled) for other in body):
        return False
    return len(row.filled) == 1 or all(len(row.cells) != len(other.cells) for other in body)


def _recurs(row: Row, rows: list[Row]) -> bool:
    """Whether one of a row's words is also a value below, as the name of a class or a neuron is."""
    words = {cell for cell in row.filled[:50] if _kind(cell) == "word"}
    below = (other for other in rows if other.line > row.line)
    # The names above a matrix come again, but only as the names of its rows.
    return any(words.intersection(other.filled[len(row.cells) > 2 :]) for other in below)


def _numbers_columns(row: Row, below: list[Row]) -> bool:
    """Whether this is the header 0, 1, 2, ... that pandas gives to columns without names."""
    if row.filled != list(map(str, range(len(row.filled)))) or not below:
        return False
    if not row.cells[0]:
        return all(other.cells[0] for other in below)
    whole = any(cell.lstrip("-").isdigit() for other in below for cell in other.cells[:3])
    return len(row.filled) > 3 and not whole


def _only_counts(row: Row, width: int) -> bool:
    short = row.length < min(width, 4) and len(row.cells) != width
    return short and all(cell.isdecimal() and len(cell) < 18 for cell in row.filled)


def _commented_header(head: list[Row], first: Row) -> list[Row]:
    """The names that NumPy and gnuplot write in a comment just above the data."""
    for row in head:
        if row.line == first.line - 1 and row.is_comment:
            names = [name for name in (row.cells[0].lstrip("#% "), *row.cells[1:]) if name]
            if len(names) == first.length > 1 and all(_kind(n) == "word" and ":" not in n for n in names):
                return [Row(row.line, names)]
    return []


def _header(above: list[Row], data: list[Row], width: int, least: int) -> Row | None:
    """Of the rows above the data, the one that names the most columns."""
    # R gives the column of row names no cell in the header.
    row_names = all(
        row.cells[0] == str(at) or _kind(row.cells[0]) == "word" for at, row in enumerate(data, 1)
    )
    whole = (row for row in above if len(row.cells) >= least - row_names and row.length <= width)
    fitting = [row for row in whole if 2 * len(row.filled) > width or row.length == width]
    named = (len({cell for cell in row.filled if cell[0] not in "([-"}) for row in fitting)
    return max(zip(named, fitting, strict=True), default=(0, None))[1]


def _names(header: Row, width: int, least: int) -> list[str]:
    names = [""] * (least - len(header.cells)) + [cells.label(cell) for cell in header.cells]
    return (names + [""] * width)[:width]


def gather(layout: Layout, rows: Iterable[Row]) -> Table:
    """The table of a file's rows."""
    data = [row for row in rows if row.line >= layout.first and not row.is_comment]
    even = [row.cells if len(row.cells) == layout.width else _even(layout, row) for row in data]
    lines = [row.line for row in data]
    return finish(layout, [Column(values, layout.mark) for values in zip(*even, strict=True)], lines)


def _even(layout: Layout, row: Row) -> list[str]:
    if len(row.cells) >= layout.least and row.length <= layout.width:
        return (row.cells + [""] * layout.width)[: layout.width]
    if len(row.filled) == layout.least:  # Doubled separators, which line up the columns.
        return row.filled + [""] * (layout.width - layout.least)
    raise _ragged(layout, row)


def _ragged(layout: Layout, row: Row) -> Error:
    return Error(
        f"this row has {counted(row.length, 'cell')}, but others have {layout.least}. "
        "Give every row the same cells, with NA for a missing target, or start a remark with `# `.",
        place=f"{layout.source}:{row.line}",
    )


def finish(layout: Layout, columns: list[Column], lines: list[int] | range) -> Table:
    """The table of these columns, without those that hold nothing or the last rows of totals."""
    if layout.counts and str(len(lines)) not in layout.counts.cells:
        raise _ragged(layout, layout.counts)
    if layout.width == 1 and lines[-1] - lines[0] >= len(lines):
        gap = next(line + 1 for line, following in pairwise(lines) if following > line + 1)
        log.warning(f"{layout.source}:{gap}: a line without a value is passed over")
    names = layout.names or [""] * len(columns)
    kept = [at for at, column in enumerate(columns) if names[at] or column.text(0) or column.coded[0] != [""]]
    table = Table(
        layout.source, [columns[at] for at in kept], layout.names and [names[at] for at in kept], lines
    )
    if layout.counts:
        table = replace(table, counts=tuple(map(int, layout.counts.filled)))
    count = _summaries(table)
    for row in range(-count, 0):
        log.warning(f"{table.place(row)}: passed over as a summary of the rows above")
    return table.rows(slice(-count)) if count else table


def _summaries(table: Table) -> int:
    """How many last rows are totals, means and the like: so labelled, and one of them borne out."""
    (first, *rest), count = table.columns, 0
    while count < min(len(table) - 2, 8) and _SUMMARY.fullmatch(first.text(-1 - count)):
        count += 1
    if not count or any(column.words[-count:].any() for column in rest):
        return 0
    labels = [first.text(row) for row in range(-count, 0)]
    if len(set(labels)) < count or set(labels) & set(first[:-count].coded[0]):
        return 0
    borne_out = [
        _adds_up(column.numbers, count) for column in rest if np.isfinite(column.numbers[-count:]).any()
    ]
    if any(labels):
        return count * any(borne_out)
    # An empty first cell may be a missing input, unless that column only names or numbers the rows.
    names_rows = first.is_text or table.rows(slice(-1)).counts_rows(0)
    return int(names_rows and len(borne_out) > 1 and all(borne_out))


def _adds_up(values: Floats, count: int) -> bool:
    """Whether one of the last `count` values is the sum or the mean of the others, perhaps rounded."""
    above = values[:-count][np.isfinite(values[:-count])]
    return bool(above.size and np.isclose(values[-count:, None], [above.sum(), above.mean()], 5e-3).any())
