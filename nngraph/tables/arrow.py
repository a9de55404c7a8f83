"""Large clean tables through Apache Arrow. Whatever is irregular is left to the plain reader."""

import re
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from nngraph.arrays import Floats, Ints
from nngraph.tables.cells import MISSING
from nngraph.tables.layout import Layout, Row, finish
from nngraph.tables.table import Column, Table

_FRACTION = re.compile(r"[.,]\d{3,}(e[-+]?\d+)?$")


class ArrowColumn(Column):
    """A column whose cells stay in Arrow's memory."""

    def _plain_numbers(self) -> Floats:
        return self.values.cast(pa.float64()).to_numpy()

    def _distinct(self) -> tuple[list[str], Ints]:
        coded = self.values.combine_chunks().dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def read_columns(layout: Layout, head: list[Row], text: str, delimiter: str) -> Table | None:
    """The table, if every line from the first row of data on is one full row, empty or a comment."""
    if delimiter == " ":
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    # Long fractions are measurements. Any other number may be a name, so it is kept as it was written.
    rows = [row.cells for row in head if row.line >= layout.first]
    measured = {at for row in rows for at, cell in enumerate(row) if _FRACTION.search(cell)}
    if columns := _columns(layout, text, delimiter, measured):
        return finish(layout, columns, range(layout.first, layout.first + len(columns[0].values)))
    text, lines = _without_odd_lines(text, layout.first, delimiter)
    columns = _columns(replace(layout, first=1), text, delimiter, measured)
    return finish(layout, columns, lines) if columns else None


def _without_odd_lines(text: str, first: int, delimiter: str) -> tuple[str, list[int]]:
    """The text from line `first` on, less its empty rows and comments, and the number of each line left."""
    lines = pc.split_pattern(pa.scalar(text, pa.large_string()), "\n").values[first - 1 :]
    plain = pc.invert(
        pc.match_substring_regex(lines, rf'^([ \t{delimiter}]*$|[#%]+ +[^ "{delimiter}][^"]*$)')
    )
    return "\n".join(lines.filter(plain).to_pylist()), (np.flatnonzero(plain) + first).tolist()


def _columns(layout: Layout, text: str, delimiter: str, measured: set[int]) -> list[Column] | None:
    """The columns, if every line from the first row of data on is one full row."""
    data = pa.py_buffer((text.rstrip("\n") if text.endswith("\n\n") else text).encode())
    table = _parse(layout, data, delimiter, measured) or (measured and _parse(layout, data, delimiter, set()))
    if (
        not table
        or text[-99:].rstrip().endswith(";")
        or ('"' in text and not _plainly_quoted(layout, text, table))
    ):
        return None
    padded = delimiter != " " and " " in text
    columns = [_column(values, layout.mark, padded) for values in table.columns]
    return None if _has_odd_lines(columns[0]) else columns


def _parse(layout: Layout, data: pa.Buffer, delimiter: str, numeric: set[int]) -> pa.Table | None:
    types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(layout.width)}
    try:
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(types), skip_rows=layout.first - 1, block_size=1 << 22),
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                null_values=list(MISSING),
                decimal_point=layout.mark or ".",
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _plainly_quoted(layout: Layout, text: str, table: pa.Table) -> bool:
    """Whether no quoted cell spans lines or follows padding."""
    return text.rstrip("\n").count("\n") + 2 == layout.first + len(table) and ' "' not in text


def _column(values: pa.ChunkedArray, mark: str, padded: bool) -> Column:
    if values.type == pa.float64():
        return Column(values.to_numpy())
    return ArrowColumn(pc.ascii_trim_whitespace(values) if padded else values, mark)


def _has_odd_lines(first: Column) -> bool:
    """Whether a row may be empty or a comment."""
    if isinstance(first, ArrowColumn):
        return bool({"", *"#%`"} & set(pc.unique(pc.utf8_slice_codeunits(first.values, 0, 1)).to_pylist()))
    return bool(np.isnan(first.values).any())


def write_columns(stream: BinaryIO, columns: list[np.ndarray]) -> None:
    """Write the rows of these columns as CSV."""
    table = pa.table(columns, names=list(map(str, range(len(columns)))))
    for batch in table.to_batches(1 << 16):
        text = pa.BufferOutputStream()
        csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
        stream.write(text.getvalue())
